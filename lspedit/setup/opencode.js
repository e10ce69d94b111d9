// Written by `lspedit setup`. Tells lspedit of each tool call, so that none overwrites someone else's work.
import { spawn } from "node:child_process"
import { createInterface } from "node:readline"

const COMMAND = ["lspedit", "hook", "--lines"]
const PATIENCE_MS = 30_000
const WATCHED = /^(read|write|edit|apply_patch|bash|lspedit_.*)$/

// A running `lspedit hook --lines`. Once it has failed, every question is answered with nothing.
function start(directory) {
  const child = spawn(COMMAND[0], COMMAND.slice(1), { cwd: directory, stdio: ["pipe", "pipe", "ignore"] })
  const waiting = []
  const hook = {
    ended: false,
    ask: (payload) =>
      new Promise((resolve) => {
        const timer = setTimeout(end, PATIENCE_MS)
        waiting.push((line) => (clearTimeout(timer), resolve(line)))
        child.stdin.write(JSON.stringify(payload) + "\n")
      }),
  }
  function end() {
    hook.ended = true
    child.kill("SIGKILL")
    for (const answer of waiting.splice(0)) answer("{}")
  }
  child.on("error", end).on("close", end).unref()
  child.stdin.on("error", end)
  createInterface({ input: child.stdout }).on("line", (line) => waiting.shift()?.(line))
  return hook
}

export const Lspedit = async ({ client, directory }) => {
  let hook
  const conversations = new Map()

  // A subagent has a session of its own, but is the same author as its parent.
  async function conversationOf(id) {
    if (!conversations.has(id)) {
      const parent = (await client.session.get({ path: { id } })).data?.parentID
      conversations.set(id, parent ? await conversationOf(parent) : id)
    }
    return conversations.get(id)
  }

  // Never throws, because opencode would take that for a denial.
  async function ask(moment, session, fields) {
    try {
      const conversation = await conversationOf(session)
      if (!hook || hook.ended) hook = start(directory)
      return JSON.parse(await hook.ask({ moment, conversation, cwd: directory, ...fields })) ?? {}
    } catch {
      return {}
    }
  }

  return {
    async event({ event: { type, properties } }) {
      if (type === "session.created") await ask("start", properties.info.id)
      // A tool that throws, as on a time-out, has no `tool.execute.after`.
      const { tool, state, sessionID, callID } = properties?.part ?? {}
      if (state?.status === "error" && WATCHED.test(tool))
        await ask("after", sessionID, { tool, call_id: callID, arguments: state.input, failed: true })
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      if (!WATCHED.test(tool) || tool === "read") return
      const { denial } = await ask("before", sessionID, { tool, call_id: callID, arguments: args })
      if (denial) throw new Error(denial)
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, output) {
      if (!WATCHED.test(tool)) return
      const result = output?.metadata?.display
      const { remark } = await ask("after", sessionID, { tool, call_id: callID, arguments: args, result })
      if (remark && typeof output?.output === "string") output.output += `\n\n${remark}`
    },
  }
}
