--- Starts `lspedit serve` and attaches it to every file buffer.
local buffers = require('lspedit.buffers')
local edits = require('lspedit.edits')
local history = require('lspedit.history')
local marks = require('lspedit.marks')
local refactors = require('lspedit.refactors')
local versions = require('lspedit.versions')

local M = {}

local SIGTERM = 15
local restarts_left = 5

--- @class lspedit.Options
--- @field command? string The lspedit program.
--- @field guard_only? boolean Offer no language feature, and only guard buffers.

local function too_wide(folder)
  return folder == vim.uv.os_homedir() or folder == vim.fs.dirname(folder)
end

--- The root that lspedit's own command would take, so that both see one history.
--- @return string?
local function root_of(buf)
  local file = vim.api.nvim_buf_get_name(buf)
  local work_tree, cwd = vim.fs.root(file, '.git'), vim.fn.getcwd()
  if work_tree and not too_wide(work_tree) then
    return work_tree
  elseif not too_wide(cwd) and vim.fs.relpath(cwd, file) then
    return cwd
  end
  -- A stray file, such as a library's, is not worth a server of its own.
  local running = vim.lsp.get_clients({ name = 'lspedit' })[1]
  if running then
    return running.root_dir
  end
  local folder = vim.fs.dirname(file)
  return not too_wide(folder) and vim.uv.fs_stat(folder) and folder or nil
end

local function is_file(buf)
  local name = vim.api.nvim_buf_get_name(buf)
  return vim.bo[buf].buftype == '' and name ~= '' and not name:find('^%a[%w+.-]*://') and vim.fn.isdirectory(name) == 0
end

local function is_attached(buf)
  return vim.iter(vim.lsp.get_clients({ name = 'lspedit', bufnr = buf })):any(function(client)
    return not client:is_stopped()
  end)
end

--- `vim.lsp.enable` waits for a file type, which many files never get.
local attach = vim.schedule_wrap(function(buf)
  -- Neovim before 0.11.2 cannot say whether the user has disabled the server.
  local enabled = not vim.lsp.is_enabled or vim.lsp.is_enabled('lspedit')
  if enabled and vim.api.nvim_buf_is_loaded(buf) and is_file(buf) and not is_attached(buf) then
    local config = vim.deepcopy(vim.lsp.config.lspedit)
    config.root_dir = root_of(buf)
    vim.lsp.start(config, { bufnr = buf })
  end
end)

local function attach_all()
  vim.iter(vim.api.nvim_list_bufs()):each(attach)
end

--- Without a server, agents would take the disk for the document.
local function restart_after_crash(code, signal)
  if (code ~= 0 or (signal ~= 0 and signal ~= SIGTERM)) and restarts_left > 0 then
    restarts_left = restarts_left - 1
    vim.schedule(attach_all)
  end
end

local function attach_to_every_file()
  local group = vim.api.nvim_create_augroup('lspedit.attach', {})
  vim.api.nvim_create_autocmd({ 'BufReadPost', 'BufNewFile', 'BufFilePost', 'BufWritePost' }, {
    group = group,
    callback = function(event)
      attach(event.buf)
    end,
  })
  -- Left attached, a renamed buffer would send changes for a file that it never opened.
  vim.api.nvim_create_autocmd('BufFilePre', {
    group = group,
    callback = function(event)
      for _, client in ipairs(vim.lsp.get_clients({ name = 'lspedit', bufnr = event.buf })) do
        vim.lsp.buf_detach_client(event.buf, client.id)
      end
    end,
  })
  attach_all()
end

--- Neovim renames with each server in turn, so another would make the rename that lspedit has refused.
local function rename_only_once()
  local function yield_renames(client)
    if client.name ~= 'lspedit' and not client.yields_to_lspedit then
      local supports = client.supports_method
      client.yields_to_lspedit = true
      function client:supports_method(method, buf)
        local is_ours = method == 'textDocument/rename' and marks.renames_in(type(buf) == 'number' and buf or 0)
        return not is_ours and supports(self, method, buf)
      end
    end
  end
  vim.iter(vim.lsp.get_clients()):each(yield_renames)
  vim.api.nvim_create_autocmd('LspAttach', {
    group = vim.api.nvim_create_augroup('lspedit.renames', {}),
    callback = function(event)
      yield_renames(assert(vim.lsp.get_client_by_id(event.data.client_id)))
    end,
  })
end

local function create_commands()
  local function command(name, action, options)
    vim.api.nvim_create_user_command('Lspedit' .. name, function(given)
      action(given.fargs[1])
    end, options)
  end
  command('Edits', marks.to_quickfix, { desc = "List agents' edits" })
  command('Keep', marks.keep, { nargs = '?', complete = marks.authors, desc = "Keep an edit, or all of an agent's" })
  command('TakeBack', marks.take_back, { nargs = '?', complete = marks.authors, desc = 'Take back an edit, or all' })
  command('History', history.open, { desc = 'List the changes to this project' })
  command('Undo', history.undo, { nargs = '?', desc = 'Take back a change, and keep later ones' })
  command('Versions', versions.of_file, { nargs = '?', complete = 'file', desc = "List a file's versions" })
  command('Search', versions.search, { nargs = 1, desc = 'Find the versions that hold some words' })
  command('Move', refactors.move, { nargs = 1, complete = 'file', desc = 'Move the definition at the cursor' })
  command('Signature', refactors.signature, { desc = 'Change the parameters of the function at the cursor' })
end

--- A status line that the user has set is theirs to add `status` to.
local function add_to_status_line()
  if not vim.api.nvim_get_option_info2('statusline', { scope = 'global' }).was_set then
    local plain = vim.go.statusline ~= '' and vim.go.statusline or '%<%f %h%w%m%r%=%-14.(%l,%c%V%) %P'
    vim.go.statusline = plain:gsub('%%=', "%%=%%{v:lua.require'lspedit'.status()}", 1)
  end
end

M.status = marks.status

--- @param options? lspedit.Options
function M.setup(options)
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.notify('lspedit needs Neovim 0.11 or later.', vim.log.levels.ERROR)
  end
  options = options or {}
  for name in pairs(options) do
    if name ~= 'command' and name ~= 'guard_only' then
      error(('lspedit: %s is not an option. Use command or guard_only.'):format(name), 0)
    end
  end
  vim.validate('command', options.command, 'string', true)
  vim.validate('guard_only', options.guard_only, 'boolean', true)

  local command = vim.fs.normalize(options.command or 'lspedit')
  vim.lsp.config('lspedit', {
    cmd = { command, 'serve' },
    root_dir = function(buf, on_dir)
      if is_file(buf) and not is_attached(buf) then
        on_dir(root_of(buf))
      end
    end,
    init_options = {
      lspedit = { plugin = true, listsDoubts = true, guardOnly = options.guard_only or false, trusted = false },
    },
    capabilities = { workspace = { workspaceEdit = { documentChanges = true } } },
    -- A keystroke that is held back is text that an agent cannot see.
    flags = { debounce_text_changes = 0 },
    on_exit = restart_after_crash,
    handlers = {
      ['workspace/applyEdit'] = edits.on_apply_edit,
      ['textDocument/rename'] = edits.on_rename,
      ['lspedit/save'] = buffers.on_save,
      ['lspedit/chooseUses'] = refactors.on_choose_uses,
      ['lspedit/didChangeStatus'] = marks.on_status,
      ['lspedit/didLoseWork'] = versions.on_loss,
      ['lspedit/runEditorCommand'] = function(_, action, context)
        assert(vim.lsp.get_client_by_id(context.client_id)):exec_cmd(action)
      end,
    },
  })
  create_commands()
  if vim.fn.executable(command) == 0 then
    return vim.notify(('%s was not found. Run :checkhealth lspedit.'):format(command), vim.log.levels.WARN)
  end
  buffers.track()
  marks.track()
  add_to_status_line()
  rename_only_once()
  vim.lsp.enable('lspedit')
  attach_to_every_file()
end

return M
