" Comments and indentation. A line that starts with `#jubi` is indented like any other.
if exists('b:did_ftplugin')
  finish
endif
let b:did_ftplugin = 1

setlocal commentstring=//\ %s cindent cinkeys-=0# cinoptions=j1,#1 cinwords+=parallelfor
let b:undo_ftplugin = 'setlocal commentstring< cindent< cinkeys< cinoptions< cinwords<'
