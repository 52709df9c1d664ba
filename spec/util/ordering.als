// A total order on a signature. Instance XML fixes the names Ord, First and Next.
module util/ordering[exactly elem]

private one sig Ord { First: set elem, Next: elem -> elem } { pred/totalOrder[elem, First, Next] }

fun next: elem -> elem { Ord.Next }
fun prev: elem -> elem { ~(Ord.Next) }
fun first: one elem { Ord.First }
fun last: one elem { elem - Ord.Next.elem }

fun nexts[from: elem]: set elem { from.^(Ord.Next) }
fun prevs[from: elem]: set elem { ^(Ord.Next).from }

// An empty left side is both less and greater than anything.
pred lt[a, b: elem] { a in ^(Ord.Next).b }
pred gt[a, b: elem] { a in b.^(Ord.Next) }
pred lte[a, b: elem] { a = b or this/lt[a, b] }
pred gte[a, b: elem] { a = b or this/gt[a, b] }

fun smaller[a, b: elem]: elem { this/lt[a, b] => a else b }
fun larger[a, b: elem]: elem { this/lt[a, b] => b else a }
fun min[among: set elem]: lone elem { among - among.^(Ord.Next) }
fun max[among: set elem]: lone elem { among - ^(Ord.Next).among }

// For `check correct`: the functions above describe one chain through every element.
assert correct {
  this/prev = ~(this/next)
  no this/first.(this/prev) + this/last.(this/next)
  elem = this/first + this/nexts[this/first]
  all e: elem | lone e.(this/next) and e not in this/nexts[e]
}
