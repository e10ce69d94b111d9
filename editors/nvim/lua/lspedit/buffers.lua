--- Tells lspedit which buffers are unsaved, saves one on request, and keeps the clean ones level with the disk.
local M = {}

local LINE_ENDINGS = { unix = '\n', dos = '\r\n', mac = '\r' }

--- @type table<integer, uv.uv_fs_event_t>
local watchers = {}
--- @type table<integer, true>
local corrected = {}

local function clients_of(buf)
  return vim.lsp.get_clients({ name = 'lspedit', bufnr = buf })
end

--- The loaded buffer of a file. Unlike `vim.uri_to_bufnr`, it makes none.
--- @return integer?
function M.loaded(uri)
  local file = vim.uri_to_fname(uri)
  local buf = vim.fn.bufloaded(file) == 1 and vim.fn.bufadd(file)
  return buf or nil
end

local function reload_if_clean(buf)
  if not vim.api.nvim_buf_is_loaded(buf) or vim.bo[buf].modified then
    return
  end
  if vim.uv.fs_stat(vim.api.nvim_buf_get_name(buf)) then
    vim.bo[buf].autoread = true
    vim.cmd.checktime(tostring(buf))
  end
end

local function is_served_elsewhere(buf)
  return vim.iter(vim.lsp.get_clients({ bufnr = buf, method = 'textDocument/definition' })):any(function(client)
    return client.name ~= 'lspedit'
  end)
end

local function report(buf)
  local state = { uri = vim.uri_from_bufnr(buf), unsaved = vim.bo[buf].modified }
  state.lineEnding = LINE_ENDINGS[vim.bo[buf].fileformat]
  state.servedElsewhere = is_served_elsewhere(buf)
  for _, client in ipairs(clients_of(buf)) do
    -- `notify` sends pending changes first, so the state follows the didChange that it belongs to.
    client:notify('lspedit/didChangeState', state)
  end
end

local function unwatch(buf)
  if watchers[buf] then
    watchers[buf]:close()
    watchers[buf] = nil
  end
end

--- Watches the folder, because a watch on the file itself ends when another is renamed over it.
local function watch(buf)
  unwatch(buf)
  local file = vim.fn.resolve(vim.api.nvim_buf_get_name(buf))
  watchers[buf] = assert(vim.uv.new_fs_event())
  watchers[buf]:start(vim.fs.dirname(file), {}, function(_, changed)
    if changed == nil or changed == vim.fs.basename(file) then
      vim.schedule(function()
        reload_if_clean(buf)
      end)
    end
  end)
end

local function send_whole_text(buf)
  for _, client in ipairs(clients_of(buf)) do
    local line_ending = LINE_ENDINGS[vim.bo[buf].fileformat]
    local text = table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, true), line_ending) .. line_ending
    client:notify('textDocument/didChange', {
      textDocument = { uri = vim.uri_from_bufnr(buf), version = vim.lsp.util.buf_versions[buf] },
      contentChanges = { { text = text } },
    })
  end
end

--- When a deletion leaves one empty line, Neovim sends a range that is a line break short.
local function correct_when_emptied(buf)
  if corrected[buf] then
    return
  end
  corrected[buf] = true
  vim.api.nvim_buf_attach(buf, false, {
    on_lines = function(_, _, _, first, _, new_last)
      local emptied = first == new_last and vim.deep_equal(vim.api.nvim_buf_get_lines(buf, 0, 2, false), { '' })
      if emptied then
        vim.schedule(function()
          send_whole_text(buf)
        end)
      end
    end,
    on_reload = function() end,
    on_detach = function()
      corrected[buf] = nil
    end,
  })
end

--- What follows each notification that Neovim sends about a buffer.
local after = {
  ['textDocument/didOpen'] = function(buf)
    report(buf)
    watch(buf)
    correct_when_emptied(buf)
    reload_if_clean(buf)
  end,
  -- lspedit takes a change as unsaved, so only an undo back to the saved text is news.
  ['textDocument/didChange'] = function(buf)
    if not vim.bo[buf].modified then
      report(buf)
      reload_if_clean(buf)
    end
  end,
}

function M.track()
  local group = vim.api.nvim_create_augroup('lspedit.buffers', {})
  local function on(events, callback)
    vim.api.nvim_create_autocmd(events, { group = group, callback = callback })
  end
  local function on_attached(events, action)
    on(events, function(event)
      if #clients_of(event.buf) > 0 then
        action(event.buf)
      end
    end)
  end

  on('LspNotify', function(event)
    local client, action = vim.lsp.get_client_by_id(event.data.client_id), after[event.data.method]
    local buf = action and client and client.name == 'lspedit' and M.loaded(event.data.params.textDocument.uri)
    if buf then
      action(buf)
    end
  end)
  on('LspDetach', function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == 'lspedit' then
      unwatch(event.buf)
    end
  end)
  on_attached({ 'LspAttach', 'LspDetach' }, vim.schedule_wrap(function(buf)
    return vim.api.nvim_buf_is_loaded(buf) and report(buf)
  end))
  on_attached({ 'BufModifiedSet', 'BufWritePost' }, report)
  -- The first write of a new file may have made its folder.
  on_attached('BufWritePost', watch)
  -- Neovim keeps a buffer's version through a reload, which would let an edit of the old text through.
  on_attached('BufReadPost', function(buf)
    vim.lsp.util.buf_versions[buf] = vim.api.nvim_buf_get_changedtick(buf)
  end)
end

--- Handles `lspedit/save`.
function M.on_save(_, params)
  local buf = M.loaded(params.uri)
  local written = buf and pcall(vim.api.nvim_buf_call, buf, function()
    vim.cmd('silent update ++p')
  end)
  return { saved = written and not vim.bo[buf].modified or false }
end

return M
