--- Lost text: a file's versions, a search of all versions, their diffs, and restore.
local review = require('lspedit.review')

local M = {}

--- @type table<string, string> The version from before each file's last loss.
local lost = {}

local function compare(client, version)
  review.call(client, 'history', { path = version.path, tag = version.tag }, function(result)
    local file = vim.fs.joinpath(client.root_dir, version.path)
    vim.cmd.tabedit(vim.fn.fnameescape(file))
    vim.cmd.diffthis()
    review.show(client, 'version', 'left', vim.split((result.files[1].text or ''):gsub('\r?\n$', ''), '\r?\n'))
    vim.bo.syntax = vim.filetype.match({ filename = file }) or ''
    vim.cmd.diffthis()
    vim.keymap.set('n', 'q', vim.cmd.tabclose, { buffer = true, nowait = true, desc = 'Close' })
  end)
end

local function list(query)
  local client = review.client()
  if not client then
    return
  end
  review.call(client, 'history', query, function(result)
    if #(result.versions or {}) == 0 then
      return review.warn(query.text and 'No version in the history holds those words.' or 'The history has no version of it.')
    end
    local function is_lost(version)
      return lost[vim.fs.joinpath(client.root_dir, version.path)] == version.tag
    end
    local function row(version)
      local time, author = review.short_time(version.time), review.author_name(version.author)
      local note = is_lost(version) and '  (has the lost lines)' or ''
      return ('%s  %-18s %5d lines  %s%s'):format(time, author, version.lines, vim.fn.strtrans(version.path), note)
    end
    local function restore(version)
      review.offer(client, 'Restore', version.path, 'previewRestore', { path = version.path, version = version.tag })
    end
    review.list(client, 'versions', result.versions, row, {
      { '<CR>', 'compare', function(version) compare(client, version) end },
      { 'r', 'restore', restore },
    })
    vim.fn.search('(has the lost lines)$')
  end)
end

--- @param path? string By default, the current file.
function M.of_file(path)
  list({ path = vim.fs.abspath(path or vim.api.nvim_buf_get_name(0)) })
end

function M.search(text)
  list({ text = text })
end

--- Handles `lspedit/didLoseWork`.
function M.on_loss(_, loss)
  local file = vim.fs.joinpath(loss.root, loss.path)
  lost[file] = loss.version
  review.warn(('%s :LspeditVersions %s has the text.'):format(loss.message, vim.fn.fnamemodify(file, ':~:.')))
end

return M
