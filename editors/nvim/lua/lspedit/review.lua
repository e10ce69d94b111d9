--- What every command shares: calls to the server, read-only windows, and a change's preview.
local M = {}

local GUARDS = { 'overwrite', 'syntax', 'placeholder', 'rewrite', 'collision', 'callers' }

function M.warn(message)
  vim.notify('lspedit: ' .. message, vim.log.levels.WARN)
end

--- The server of the current buffer, or of the project that one of lspedit's own windows shows.
--- @return vim.lsp.Client?
function M.client()
  local client = vim.lsp.get_clients({ name = 'lspedit', bufnr = 0 })[1]
    or vim.lsp.get_clients({ name = 'lspedit', id = vim.b.lspedit_client })[1]
  return client or M.warn('No server is running. Open a file, or run :checkhealth lspedit.')
end

--- Sends `lspedit/NAME`. Unless `on_refusal` takes it, a refusal is shown.
function M.call(client, name, arguments, on_success, on_refusal)
  arguments = vim.tbl_extend('keep', vim.empty_dict(), arguments, { cwd = client.root_dir or nil })
  client:request('lspedit/' .. name, arguments, function(failure, result)
    if failure then
      M.warn(failure.message)
    elseif result.status ~= 'refused' and result.status ~= 'partial' then
      on_success(result)
    elseif not (on_refusal and on_refusal(result)) then
      if vim.iter(result.files or {}):any(function(file) return file.diff ~= nil end) then
        M.show_diff(client, result)
      end
      M.warn(result.message)
    end
  end)
end

function M.author_name(author)
  return ({ editor = 'you', outside = 'another program' })[author] or author
end

function M.short_time(time)
  return (time:sub(1, #'YYYY-MM-DDThh:mm:ss'):gsub('T', ' '))
end

--- Shows lines in the window of that name. If there is none, it opens on the side that `split` gives.
function M.show(client, name, split, lines)
  local buf = vim.fn.bufadd('lspedit://' .. name)
  for option, value in pairs({ buftype = 'nofile', bufhidden = 'wipe', swapfile = false, modeline = false }) do
    vim.bo[buf][option] = value
  end
  vim.fn.bufload(buf)
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  vim.bo[buf].modifiable = false
  vim.bo[buf].filetype = name == 'diff' and 'diff' or 'lspedit-' .. name
  vim.b[buf].lspedit_client = client.id
  if vim.fn.win_gotoid(vim.fn.bufwinid(buf)) == 0 then
    vim.api.nvim_open_win(buf, true, { split = split, win = -1 })
  end
  vim.keymap.set('n', 'q', '<C-w>c', { buffer = buf, nowait = true, desc = 'Close' })
  return buf
end

--- The places that need a look come first.
function M.show_diff(client, result)
  local parts = {}
  for _, place in ipairs(vim.list_extend(vim.list_slice(result.unresolved or {}), result.problems or {})) do
    table.insert(parts, ('# %s:%d: %s\n'):format(place.path, place.line, place.message or place.reason))
  end
  for _, file in ipairs(result.files or {}) do
    table.insert(parts, file.diff or (file.path .. '\n'))
  end
  return M.show(client, 'diff', 'right', vim.split(table.concat(parts), '\r?\n', { trimempty = true }))
end

local function ask(question, answer, on_yes, on_close)
  vim.cmd.redraw()
  vim.ui.select({ answer, 'Cancel' }, { prompt = question }, function(choice)
    if on_close then
      on_close()
    end
    if choice == answer then
      on_yes()
    end
  end)
end

--- Asks about what a guard finds, and then goes on with its plan.
local function on_guard(verb, allowed, go_on)
  return function(refusal)
    if refusal.plan and vim.list_contains(GUARDS, refusal.code) and not vim.list_contains(allowed, refusal.code) then
      ask(refusal.message, verb .. ' anyway', function()
        go_on({ plan = refusal.plan, allow = { refusal.code, unpack(allowed) } })
      end)
      return true
    end
  end
end

--- Runs an operation that changes files. `verb` names it in questions.
function M.commit(client, verb, operation, arguments)
  M.call(client, operation, arguments, function(result)
    local done = result.id and ('%s: done, as change %s.'):format(verb, result.id)
    vim.notify('lspedit: ' .. (done or result.message or 'Nothing changed.'))
    vim.api.nvim_exec_autocmds('User', { pattern = 'LspeditChanged' })
  end, on_guard(verb, arguments.allow or {}, function(plan)
    M.commit(client, verb, 'apply', plan)
  end))
end

--- Shows what an operation would do, and applies exactly that if the user agrees.
function M.offer(client, verb, subject, operation, arguments)
  M.call(client, operation, vim.tbl_extend('keep', arguments, { dry_run = true }), function(preview)
    if not preview.plan then
      return M.warn(preview.message or 'That would change nothing.')
    end
    local diff = M.show_diff(client, preview)
    ask(('%s %s?'):format(verb, subject), verb, function()
      M.commit(client, verb, 'apply', { plan = preview.plan, allow = arguments.allow })
    end, function()
      pcall(vim.api.nvim_buf_delete, diff, {})
    end)
  end, on_guard(verb, arguments.allow or {}, function(plan)
    M.offer(client, verb, subject, 'apply', plan)
  end))
end

--- A list in a window of its own. `keys` holds `{ key, description, action }`, and an action gets its line's item.
function M.list(client, name, items, row, keys)
  local buf = M.show(client, name, 'below', vim.tbl_map(row, items))
  local hints = { 'lspedit ' .. name }
  for _, each in ipairs(keys) do
    local key, description, action = unpack(each)
    table.insert(hints, key .. ' ' .. description)
    vim.keymap.set('n', key, function()
      action(items[vim.fn.line('.')])
    end, { buffer = buf, desc = description })
  end
  vim.wo[0][0].winbar = table.concat(hints, '    ') .. '    q close'
  return buf
end

return M
