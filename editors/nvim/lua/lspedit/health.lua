--- `:checkhealth lspedit`
local M = {}

local INSTALL = {
  "Install it from a clone of its repository: `uv tool install '.[rewrite]'`",
  "If it is not on the PATH, name it: require('lspedit').setup({ command = '…' })",
}

--- @return boolean succeeded
--- @return string output
local function run(command)
  local done = vim.system(command, { text = true }):wait(30000)
  return done.code == 0, vim.trim(done.stdout .. done.stderr)
end

local function check_root(program, client)
  vim.health.start('Root ' .. vim.fn.fnamemodify(client.root_dir, ':~'))
  vim.health.ok(('Buffers guarded: %d'):format(vim.tbl_count(client.attached_buffers)))
  local healthy, report = run({ program, '--root', client.root_dir, 'doctor' })
  vim.health[healthy and 'info' or 'warn'](report)
end

function M.check()
  vim.health.start('lspedit')
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.health.error('lspedit needs Neovim 0.11 or later.')
  end
  local config = vim.lsp.config.lspedit
  if not (config and config.init_options) then
    return vim.health.error('The plugin is not set up.', "Call require('lspedit').setup()")
  end
  local program = config.cmd[1]
  if vim.fn.executable(program) == 0 then
    return vim.health.error(program .. ' was not found.', INSTALL)
  end
  local runs, version = run({ program, '--version' })
  if not runs then
    return vim.health.error(('%s does not run: %s'):format(program, version), INSTALL)
  end
  vim.health.ok(('%s (%s)'):format(version, vim.fn.exepath(program)))
  if config.init_options.lspedit.guardOnly then
    vim.health.info('Guard only: language features are left to your own servers.')
  end

  local clients = vim.lsp.get_clients({ name = 'lspedit' })
  if #clients == 0 then
    vim.health.warn('No server is running.', 'Open a file. If one is open, see ' .. vim.lsp.log.get_filename())
  end
  for _, client in ipairs(clients) do
    if client.root_dir then
      check_root(program, client)
    end
  end
end

return M
