// What a mapping's expressions open. Their names have no types, so `<` looks at the values themselves.
module embee/untyped

open embee/time
open embee/string

fun min[among: set univ]: lone among { { i: among | no j: among | j < i } }
fun max[among: set univ]: lone among { { i: among | no j: among | i < j } }
