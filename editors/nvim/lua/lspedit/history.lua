--- The history window, a change's diff, and undo.
local review = require('lspedit.review')

local M = {}

local function review_undo(client, id)
  review.offer(client, 'Undo', 'change ' .. id, 'undo', { id = id })
end

local function with_changes(action)
  local client = review.client()
  if client then
    review.call(client, 'history', {}, function(result)
      if #(result.changes or {}) == 0 then
        return review.warn('The history of this project is empty.')
      end
      action(client, result.changes)
    end)
  end
end

function M.show_change(client, id)
  review.call(client, 'history', { id = id }, function(result)
    review.show_diff(client, result)
  end)
end

--- Lists the changes, newest first.
function M.open()
  with_changes(function(client, changes)
    review.call(client, 'takenBack', {}, function(taken_back)
      local function row(change)
        local paths = vim.fn.strtrans(table.concat(change.paths, ', '))
        local note = vim.list_contains(taken_back, change.id) and '  (taken back)' or ''
        local time, author = review.short_time(change.time), review.author_name(change.author)
        return ('%5s  %s  %-9s %-18s %s%s'):format(change.id, time, change.operation, author, paths, note)
      end
      review.list(client, 'history', changes, row, {
        { '<CR>', 'diff', function(change) M.show_change(client, change.id) end },
        { 'u', 'undo', function(change) review_undo(client, change.id) end },
      })
    end)
  end)
end

--- Takes back one change. Without an id, shows the undo of the newest and asks.
--- @param id? string
function M.undo(id)
  if not id then
    return with_changes(function(client, changes)
      review_undo(client, changes[1].id)
    end)
  end
  local client = review.client()
  if client then
    review.commit(client, 'Undo', 'undo', { id = id })
  end
end

vim.api.nvim_create_autocmd('User', {
  group = vim.api.nvim_create_augroup('lspedit.history', {}),
  pattern = 'LspeditChanged',
  callback = function()
    if vim.fn.bufwinid(vim.fn.bufnr('^lspedit://history$')) ~= -1 then
      M.open()
    end
  end,
})

return M
