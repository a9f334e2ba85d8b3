" Jubi: Java with `#jubi` kernels.
if exists('b:current_syntax')
  finish
endif

syntax keyword jubiStatement assert break case catch continue default do else finally for if
syntax keyword jubiStatement instanceof new return switch throw try while
syntax keyword jubiInclude import package
syntax keyword jubiModifier abstract extends final implements native private protected public
syntax keyword jubiModifier static strictfp synchronized throws transient volatile
syntax keyword jubiStructure class enum interface
syntax keyword jubiType boolean byte char double float int long short void
syntax keyword jubiConstant false null super this true
syntax keyword jubiKernel parallelfor
syntax match jubiKernel /#\s*jubi\>/

" These are keywords only in some places.
syntax match jubiModifier /\.\@1<!\<\%(in\|out\)\ze\s\+\%(instanceof\>\)\@![A-Za-z@]/
syntax match jubiStatement /\.\@1<!\<yield\>\%(\s*[=.]\)\@!/
syntax match jubiStructure /\<record\ze\s\+\w\+\s*[(<]/
syntax match jubiType /\<var\ze\s\+\w/

syntax match jubiAnnotation /@\w\+/
syntax match jubiNumber /\%(\<\d\|\.\d\)\%([eEpP][+-]\d\|[0-9A-Za-z_.]\)*/
syntax match jubiEscape /\\\%(u\+\x\{4}\|\o\{1,3}\|.\)/ contained
syntax region jubiString start=/'/ end=/'\|$/ contains=jubiEscape
syntax region jubiString start=/"/ end=/"\|$/ contains=jubiEscape
syntax region jubiString start=/"""/ end=/"""/ contains=jubiEscape
syntax match jubiComment +//.*+ contains=@Spell
syntax region jubiComment start=+/\*+ end=+\*/+ contains=@Spell
syntax sync minlines=200

highlight default link jubiStatement Statement
highlight default link jubiInclude Include
highlight default link jubiModifier StorageClass
highlight default link jubiStructure Structure
highlight default link jubiType Type
highlight default link jubiConstant Constant
highlight default link jubiKernel Special
highlight default link jubiAnnotation PreProc
highlight default link jubiNumber Number
highlight default link jubiEscape SpecialChar
highlight default link jubiString String
highlight default link jubiComment Comment

let b:current_syntax = 'jubi'
