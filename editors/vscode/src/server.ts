/** The life of `lspedit serve`, and its operations. */
import { commands, EventEmitter, type Uri, window, workspace } from "vscode";
import { type Command, type Disposable, LanguageClient, State } from "vscode-languageclient/node";
import { stateMiddleware, trackBuffers } from "./buffers";
import { errorMiddleware, relayMessages, renameMiddleware } from "./messages";
import { Program } from "./program";
import { messageOf, type Result } from "./results";

export type Status =
  | { state: "starting" }
  | { state: "running"; version: string; guardOnly: boolean }
  | { state: "stopped"; reason: string };

/** One file of an agent's change. Lines count from 1. */
export interface Mark {
  uri: string;
  root: string;
  id: string;
  author: string;
  files: number;
  lines: [first: number, last: number][];
  removed: number[];
}

export interface Activity {
  marks: Mark[];
  deadServers: string[];
}

export interface Loss {
  root: string;
  path: string;
  version: string;
  message: string;
}

export class Server {
  readonly log = window.createOutputChannel("lspedit", { log: true });
  private readonly changed = new EventEmitter<Status>();
  readonly onDidChangeStatus = this.changed.event;
  status: Status = { state: "starting" };
  private readonly active = new EventEmitter<Activity>();
  readonly onDidChangeActivity = this.active.event;
  activity: Activity = { marks: [], deadServers: [] };
  private readonly lost = new EventEmitter<Loss>();
  readonly onDidLoseWork = this.lost.event;
  private session?: { client: LanguageClient; listeners: Disposable[] };
  /** Starts and stops take turns, so that two quick changes of a setting leave one server. */
  private turn = Promise.resolve();

  restart(): Promise<void> {
    return this.inTurn(async () => {
      await this.end();
      await this.start();
    });
  }

  stop(): Promise<void> {
    return this.inTurn(() => this.end());
  }

  /** Runs an operation. The paths in its result start from `root`. */
  call(root: string, operation: string, args: object = {}): Promise<Result> {
    return this.request<Result>(operation, { ...args, cwd: root });
  }

  async request<T>(name: string, params: object = {}): Promise<T> {
    await this.turn;
    if (!this.session || this.status.state === "stopped") {
      throw new Error(this.status.state === "stopped" ? this.status.reason : "lspedit is not running.");
    }
    return this.session.client.sendRequest<T>(`lspedit/${name}`, params);
  }

  async keep(which: { id?: string; uri?: string; author?: string }): Promise<void> {
    await this.session?.client.sendNotification("lspedit/keep", which);
  }

  /** The workspace's projects. Where a part of a repository is open, that is the whole repository. */
  roots(): Promise<string[]> {
    return this.request<string[]>("roots");
  }

  async rootOf(uri: Uri): Promise<string> {
    const [root] = await this.request<string[]>("roots", { uri: uri.toString() });
    if (!root) {
      throw new Error("This file is in none of the workspace's folders. Open its folder first.");
    }
    return root;
  }

  private follow(activity: Activity): void {
    this.activity = activity;
    this.active.fire(activity);
  }

  private inTurn(action: () => Promise<void>): Promise<void> {
    this.turn = this.turn.then(action).catch((error: unknown) => {
      this.report({ state: "stopped", reason: messageOf(error) });
    });
    return this.turn;
  }

  private report(status: Status): void {
    this.status = status;
    if (status.state !== "running") {
      this.follow({ marks: [], deadServers: [] });
    }
    this.changed.fire(status);
  }

  private async start(): Promise<void> {
    this.report({ state: "starting" });
    const program = Program.find();
    const version = (await program.run(["--version"])).trim();
    const guardOnly = workspace.getConfiguration("lspedit").get<boolean>("guardOnly", false);
    const client: LanguageClient = new LanguageClient(
      "lspedit",
      { command: program.file, args: ["serve"], options: { cwd: program.cwd } },
      {
        documentSelector: [{ scheme: "file" }],
        initializationOptions: { lspedit: { plugin: true, previewsDoubts: true, guardOnly, trusted: workspace.isTrusted } },
        middleware: { ...stateMiddleware(() => client), ...errorMiddleware, ...renameMiddleware(() => client) },
        outputChannel: this.log,
      },
    );
    const statuses: Partial<Record<State, Status>> = {
      [State.Starting]: { state: "starting" },
      [State.Running]: { state: "running", version, guardOnly },
    };
    const following = client.onDidChangeState(({ newState }) => {
      this.report(statuses[newState] ?? { state: "stopped", reason: "lspedit has stopped. Its output says why." });
    });
    const news = [
      client.onNotification("lspedit/didChangeStatus", this.follow.bind(this)),
      client.onNotification("lspedit/didLoseWork", this.lost.fire.bind(this.lost)),
      client.onNotification("lspedit/runEditorCommand", (command: Command) => {
        void commands.executeCommand(command.command, ...((command.arguments ?? []) as unknown[]));
      }),
    ];
    this.session = { client, listeners: [following, trackBuffers(client), ...relayMessages(client), ...news] };
    await client.start();
  }

  private async end(): Promise<void> {
    const session = this.session;
    this.session = undefined;
    for (const listener of session?.listeners ?? []) {
      listener.dispose();
    }
    // A server that does not leave in time is killed, and must not keep the next from starting.
    await session?.client.dispose().catch((error: unknown) => {
      this.log.warn(messageOf(error));
    });
  }
}
