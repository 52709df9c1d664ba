// Columns of ternary relations. A result's declaration gives it the types of the argument's columns.
module util/ternary

fun dom[t: univ -> univ -> univ]: set t.univ.univ { t.univ.univ }
fun mid[t: univ -> univ -> univ]: set univ.t.univ { univ.t.univ }
fun ran[t: univ -> univ -> univ]: set t[univ][univ] { t[univ][univ] }

fun select12[t: univ -> univ -> univ]: t.univ { t.univ }
fun select23[t: univ -> univ -> univ]: t[univ] { t[univ] }
fun select13[t: univ -> univ -> univ]: t.univ.univ -> t[univ][univ] {
  { a: t.univ.univ, c: t[a][univ] }
}

fun flip12[t: univ -> univ -> univ]: univ.t.univ -> t.univ.univ -> t[univ][univ] {
  { b: univ.t.univ, a: t.univ.b, c: t[a][b] }
}
fun flip13[t: univ -> univ -> univ]: t[univ][univ] -> univ.t.univ -> t.univ.univ {
  { c: t[univ][univ], b: univ.(t.c), a: t.c.b }
}
fun flip23[t: univ -> univ -> univ]: t.univ.univ -> t[univ][univ] -> univ.t.univ {
  { a: t.univ.univ, c: t[a][univ], b: t[a].c }
}
