if exists('b:current_syntax')
  finish
endif

syntax keyword Keyword abstract as assert but check enum exactly expect extends fact for fun let module open pred
syntax keyword Keyword private run sig steps var
syntax keyword Statement all and disj else iff implies in lone no not one or seq set some sum
syntax keyword Statement after always before eventually historically once releases since triggered until
syntax keyword Constant iden none this univ
syntax keyword Type Int String
syntax match Number /\<\d\+\(\.\d\+\)\?\>/
syntax region String start=/"/ skip=/\\./ end=/"/ oneline
syntax match Comment /\(\/\/\|--\).*/
syntax region Comment start=/\/\*/ end=/\*\//

let b:current_syntax = 'alloy'
