/** Finds the lspedit program and runs it. */
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import { workspace, type WorkspaceFolder } from "vscode";

const WINDOWS = process.platform === "win32";
const NAME = WINDOWS ? "lspedit.exe" : "lspedit";
const INSTALL =
  `Install it from a clone of its repository with "uv tool install '.[rewrite]'", ` +
  "or name it in the setting lspedit.path.";

export function folders(): WorkspaceFolder[] {
  return (workspace.workspaceFolders ?? []).filter((folder) => folder.uri.scheme === "file");
}

function candidates(configured: string): string[] {
  const roots = folders().map((folder) => folder.uri.fsPath);
  const named = configured.replace(/^~(?=[/\\])/, homedir);
  if (path.isAbsolute(named)) {
    return [named];
  }
  if (named !== path.basename(named)) {
    return roots.map((root) => path.join(root, named));
  }
  const places = [
    ...roots.map((root) => path.join(root, ".venv", WINDOWS ? "Scripts" : "bin")),
    ...(process.env.PATH ?? "").split(path.delimiter).filter((place) => path.isAbsolute(place)),
    // pipx and uv install here, and a desktop session often leaves it off the PATH.
    path.join(homedir(), ".local", "bin"),
  ];
  return places.map((place) => path.join(place, named || NAME));
}

function isExecutable(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** True also of a link that the workspace holds, and of one that leads into it. */
function isInWorkspace(file: string): boolean {
  const spellings = (place: string) => (fs.existsSync(place) ? [place, fs.realpathSync(place)] : []);
  const files = [...spellings(file), ...spellings(path.dirname(file))];
  return folders()
    .flatMap((folder) => spellings(folder.uri.fsPath))
    .some((root) => files.some((each) => isWithin(root, each)));
}

function isWithin(root: string, file: string): boolean {
  const route = path.relative(root, file);
  return route.split(path.sep)[0] !== ".." && !path.isAbsolute(route);
}

export class Program {
  /** A version manager's shim obeys files in the folder where it starts, so that must be a trusted one. */
  readonly cwd = (workspace.isTrusted ? folders()[0]?.uri.fsPath : undefined) ?? homedir();

  private constructor(readonly file: string) {}

  /** Throws what to do if there is none. VS Code itself hides an untrusted workspace's `lspedit.path`. */
  static find(): Program {
    const configured = workspace.getConfiguration("lspedit").get<string>("path", "");
    const found = candidates(configured).filter(isExecutable);
    const file = found.find((each) => workspace.isTrusted || !isInWorkspace(each));
    if (file) {
      return new Program(file);
    }
    throw new Error(
      found.length > 0
        ? "The only lspedit is inside this workspace, which is not trusted. Trust it, or install lspedit outside it."
        : `${configured || "lspedit"} was not found. ${INSTALL}`,
    );
  }

  /** What the command prints. A refusal is output too, so only a failure that prints nothing throws. */
  run(args: string[], signal?: AbortSignal): Promise<string> {
    return new Promise((resolve, reject) => {
      execFile(this.file, args, { cwd: this.cwd, maxBuffer: Infinity, signal }, (error, stdout, stderr) => {
        if (error && !(typeof error.code === "number" && stdout)) {
          reject(new Error(stderr.trim() || error.message));
        } else {
          resolve(stdout);
        }
      });
    });
  }
}
