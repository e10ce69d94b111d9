--- Plugin managers look only at the top of a repository. The plugin itself is in editors/nvim.
local plugin = vim.fs.joinpath(debug.getinfo(1, 'S').source:sub(2):match('(.*)[/\\]lua'), 'editors', 'nvim')
vim.opt.runtimepath:append(plugin)
pcall(vim.cmd.helptags, vim.fn.fnameescape(plugin .. '/doc'))
return dofile(plugin .. '/lua/lspedit/init.lua')
