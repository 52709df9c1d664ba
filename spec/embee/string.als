// Functions of strings. Opening this module also gives `<` on strings, by code point.
module embee/string

// In Unicode code points.
fun length[text: String]: Int { builtin/length[text] }
fun concat[front, back: String]: lone String { builtin/concat[front, back] }
fun lower[text: String]: lone String { builtin/lower[text] }

pred contains[text, part: String] { builtin/contains[text, part] }
pred startsWith[text, part: String] { builtin/startsWith[text, part] }
pred endsWith[text, part: String] { builtin/endsWith[text, part] }
// The regular expression must match the whole text.
pred matches[text, pattern: String] { builtin/matches[text, pattern] }

fun min[among: set String]: lone among { { i: among | no j: among | builtin/less[j, i] } }
fun max[among: set String]: lone among { { i: among | no j: among | builtin/less[i, j] } }
