autocmd BufNewFile,BufRead *.jubi setfiletype jubi
autocmd BufNewFile,BufRead *.ubi setfiletype ubi
