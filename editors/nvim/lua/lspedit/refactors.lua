--- A rename's doubts in the quickfix list, and `move` and `signature` for the definition at the cursor.
local review = require('lspedit.review')

local M = {}

local MANUAL = 'edit it yourself$'

--- Handles `lspedit/chooseUses`. Neovim runs it in a coroutine, which waits here while the user looks around.
function M.on_choose_uses(_, params)
  local waiting, ticked = coroutine.running(), {}
  local function items()
    return vim.iter(ipairs(params.places)):map(function(index, place)
      local box = place.reason:find(MANUAL) and '[-]' or ticked[index] and '[x]' or '[ ]'
      local text = ('%s %s  (%s)'):format(box, vim.trim(type(place.text) == 'string' and place.text or ''), place.reason)
      return { filename = vim.fs.joinpath(params.root, place.path), lnum = place.line, text = text }
    end):totable()
  end
  local title = 'Rename these too?    <CR> open    x tick    R rename    q cancel'
  vim.fn.setqflist({}, ' ', { title = title, items = items() })
  local list = vim.fn.getqflist({ id = 0 }).id
  vim.cmd('botright copen')
  local buf, window = vim.api.nvim_get_current_buf(), vim.api.nvim_get_current_win()

  local keys, answer = {}, {}
  local function is_shown()
    return vim.fn.getqflist({ id = 0 }).id == list
  end
  function keys.x()
    local line = vim.fn.line('.')
    if is_shown() and not params.places[line].reason:find(MANUAL) then
      ticked[line] = not ticked[line] or nil
      vim.fn.setqflist({}, 'r', { id = list, items = items(), idx = line })
    end
  end
  function keys.R()
    answer.chosen = is_shown() and vim.iter(pairs(ticked)):map(function(index)
      return ('%s:%d'):format(params.places[index].path, params.places[index].line)
    end):totable()
    vim.cmd.cclose()
  end
  keys.q = vim.cmd.cclose
  for key, action in pairs(keys) do
    vim.keymap.set('n', key, function()
      action()
    end, { buffer = buf, nowait = true })
  end
  vim.api.nvim_create_autocmd('WinClosed', {
    pattern = tostring(window),
    once = true,
    callback = vim.schedule_wrap(function()
      for key in pairs(keys) do
        pcall(vim.keymap.del, 'n', key, { buffer = buf })
      end
      coroutine.resume(waiting)
    end),
  })
  coroutine.yield()
  return { chosen = answer.chosen or vim.NIL }
end

local function with_definitions(action)
  local client, path = review.client(), vim.api.nvim_buf_get_name(0)
  if path == '' then
    review.warn('This buffer has no file. Write it first.')
  elseif client then
    review.call(client, 'definitionAt', { uri = vim.uri_from_bufnr(0), line = vim.fn.line('.') }, function(definitions)
      action(client, path, definitions)
    end)
  end
end

--- Doubtful places are left as they are, and listed above the diff. Outside any definition, the file moves.
function M.move(dest)
  with_definitions(function(client, path, definitions)
    local at = #definitions > 0 and definitions[#definitions].at or nil
    local arguments = { path = path, at = at, dest = vim.fs.abspath(dest), unresolved = 'leave' }
    review.offer(client, 'Move', at and at:sub(2) or vim.fs.basename(path), 'move', arguments)
  end)
end

local function ask_for_values(names, values, go_on)
  if #names == 0 then
    return go_on()
  end
  vim.ui.input({ prompt = ('What the calls pass for %s: '):format(names[1]) }, function(value)
    if value then
      values[names[1]] = value
      ask_for_values(vim.list_slice(names, 2), values, go_on)
    end
  end)
end

function M.signature()
  with_definitions(function(client, path, definitions)
    local definition = vim.iter(definitions):find(function(each)
      return type(each.parameters) == 'string'
    end)
    if not definition then
      return review.warn('Put the cursor in the function whose parameters you want to change.')
    end
    local default = vim.trim((definition.parameters:gsub('%s*\n%s*', ' ')))
    vim.ui.input({ prompt = 'Parameters: ', default = default }, function(parameters)
      if not parameters then
        return
      end
      local arguments = { path = path, at = definition.at, parameters = parameters, values = vim.empty_dict() }
      review.call(client, 'valuesNeeded', arguments, function(names)
        ask_for_values(names, arguments.values, function()
          arguments.unresolved = 'leave'
          review.offer(client, 'Change', definition.at:sub(2), 'signature', arguments)
        end)
      end)
    end)
  end)
end

return M
