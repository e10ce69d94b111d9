--- Agents' edits: marked lines with their author, keep and take back, and the text for the status line.
local buffers = require('lspedit.buffers')
local review = require('lspedit.review')

local M = {}

local namespace = vim.api.nvim_create_namespace('lspedit.marks')
--- @type table<integer, { marks: table[], deadServers: string[], renames: string[] }>
local by_client = {}
--- Those that the user has moved the cursor to. They end when the user goes on to another file.
local visited = {}
--- By buffer and extmark. An extmark follows typing at once, and the server's lines a moment later.
local drawn = {}

local function statuses()
  return vim.iter(pairs(by_client)):filter(function(id)
    local client = vim.lsp.get_client_by_id(id)
    return client ~= nil and not client:is_stopped()
  end)
end

local function all()
  return statuses():fold({}, function(marks, _, status)
    return vim.list_extend(marks, status.marks)
  end)
end

--- @return [integer, integer][]
local function spans_of(mark)
  local spans = vim.list_extend(vim.tbl_map(function(line)
    return { line, line, is_removal = true }
  end, mark.removed), mark.lines)
  table.sort(spans, function(a, b)
    return a[1] < b[1]
  end)
  return spans
end

local function draw()
  drawn = vim.defaulttable(function()
    return {}
  end)
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  end
  for _, mark in ipairs(all()) do
    local buf = buffers.loaded(mark.uri)
    for _, span in ipairs(buf and spans_of(mark) or {}) do
      if span[2] <= vim.api.nvim_buf_line_count(buf) then
        local id = vim.api.nvim_buf_set_extmark(buf, namespace, span[1] - 1, 0, {
          end_row = span[2] - 1,
          line_hl_group = not span.is_removal and 'LspeditEdit' or nil,
          virt_text = { { mark.author .. (span.is_removal and ' removed lines here' or ''), 'LspeditAuthor' } },
        })
        drawn[buf][id] = mark
      end
    end
  end
  vim.cmd.redrawstatus({ bang = true })
end

--- The newest one on the cursor's line.
local function at_cursor()
  local row, buf = vim.fn.line('.') - 1, vim.api.nvim_get_current_buf()
  local newest = 0
  for _, found in ipairs(vim.api.nvim_buf_get_extmarks(buf, namespace, 0, { row, -1 }, { details = true })) do
    local id, first, _, details = unpack(found)
    newest = row <= (details.end_row or first) and math.max(newest, id) or newest
  end
  return newest > 0 and drawn[buf][newest] or nil
end

local function keep(mark)
  mark.client:notify('lspedit/keep', { id = mark.id, uri = mark.uri })
end

local function on_one_or_all(author, on_one, on_all)
  local mark, client = at_cursor(), review.client()
  if author and not vim.list_contains(M.authors(), author) and on_one == keep then
    review.warn(('No edit by %s is marked.'):format(author))
  elseif author and client then
    on_all(client)
  elseif mark then
    on_one(mark)
  elseif client then
    review.warn("No agent's edit is on this line. :LspeditEdits lists them.")
  end
end

--- @param author? string Without one, it is the edit at the cursor.
function M.keep(author)
  on_one_or_all(author, keep, function(client)
    client:notify('lspedit/keep', { author = author })
  end)
end

--- @param author? string Without one, it is the edit at the cursor.
function M.take_back(author)
  on_one_or_all(author, function(mark)
    review.commit(mark.client, 'Take back', 'undo', { id = mark.id })
  end, function(client)
    review.offer(client, 'Take back', 'all by ' .. author, 'undo', { author = author })
  end)
end

function M.authors()
  local authors = {}
  for _, mark in ipairs(all()) do
    authors[mark.author] = true
  end
  return vim.tbl_keys(authors)
end

function M.to_quickfix()
  local items = {}
  for _, mark in ipairs(all()) do
    for _, span in ipairs(spans_of(mark)) do
      table.insert(items, { filename = vim.uri_to_fname(mark.uri), lnum = span[1], text = mark.author })
    end
  end
  if #items == 0 then
    return review.warn("No agent's edit is waiting for a look.")
  end
  vim.fn.setqflist({}, ' ', { title = "Agents' edits", items = items })
  vim.cmd('botright copen')
end

--- Empty while there is nothing to say.
function M.status()
  local parts, files = {}, {}
  statuses():each(function(_, status)
    for _, name in ipairs(status.deadServers) do
      table.insert(parts, name .. ' stopped')
    end
  end)
  for _, mark in ipairs(all()) do
    files[mark.uri] = buffers.loaded(mark.uri) ~= vim.api.nvim_get_current_buf() or nil
  end
  local count = vim.tbl_count(files)
  if count > 0 then
    table.insert(parts, ('%d file%s edited'):format(count, count > 1 and 's' or ''))
  end
  return #parts > 0 and ('[lspedit: %s] '):format(table.concat(parts, ', ')) or ''
end

--- Whether lspedit has a server that renames in this buffer.
function M.renames_in(buf)
  return statuses():any(function(_, status)
    return vim.list_contains(status.renames, vim.uri_from_bufnr(buf))
  end)
end

--- Handles `lspedit/didChangeStatus`.
function M.on_status(_, status, context)
  for _, mark in ipairs(status.marks) do
    mark.client = vim.lsp.get_client_by_id(context.client_id)
  end
  by_client[context.client_id] = status
  draw()
end

function M.track()
  vim.api.nvim_set_hl(0, 'LspeditEdit', { link = 'DiffAdd', default = true })
  vim.api.nvim_set_hl(0, 'LspeditAuthor', { link = 'Comment', default = true })
  local group = vim.api.nvim_create_augroup('lspedit.marks', {})
  vim.api.nvim_create_autocmd('BufReadPost', { group = group, callback = vim.schedule_wrap(draw) })
  vim.api.nvim_create_autocmd('CursorMoved', {
    group = group,
    callback = function()
      local mark = at_cursor()
      if mark then
        visited[mark.id .. mark.uri] = mark
      end
    end,
  })
  vim.api.nvim_create_autocmd('BufEnter', {
    group = group,
    callback = function(event)
      for key, mark in pairs(vim.bo[event.buf].buftype == '' and visited or {}) do
        if buffers.loaded(mark.uri) ~= event.buf then
          visited[key] = nil
          keep(mark)
        end
      end
    end,
  })
end

return M
