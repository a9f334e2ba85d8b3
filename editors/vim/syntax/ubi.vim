" A kernel by itself: Jubi's statements, and three more words.
if exists('b:current_syntax')
  finish
endif

runtime syntax/jubi.vim
syntax match jubiModifier /\<\%(shared\|uniform\)\ze\s\+\a/
syntax keyword jubiConstant pe

let b:current_syntax = 'ubi'
