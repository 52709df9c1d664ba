// Properties of binary relations.
module util/relation

fun dom[r: univ -> univ]: set r.univ { r.univ }
fun ran[r: univ -> univ]: set univ.r { univ.r }

// How many atoms each source leads to.
pred total[r: univ -> univ, sources: set univ] { all source: sources | some source.r }
pred functional[r: univ -> univ, sources: set univ] { all source: sources | lone source.r }
pred function[r: univ -> univ, sources: set univ] { all source: sources | one source.r }

// How many atoms lead to each target.
pred surjective[r: univ -> univ, targets: set univ] { all target: targets | some r.target }
pred injective[r: univ -> univ, targets: set univ] { all target: targets | lone r.target }
pred bijective[r: univ -> univ, targets: set univ] { all target: targets | one r.target }

pred bijection[r: univ -> univ, sources, targets: set univ] {
  function[r, sources]
  bijective[r, targets]
}

pred reflexive[r: univ -> univ, over: set univ] { all a: over | a in a.r }
pred irreflexive[r: univ -> univ] { no a: r.univ | a in a.r }
pred symmetric[r: univ -> univ] { r = ~r }
pred antisymmetric[r: univ -> univ] { all a: r.univ | a.r & r.a in a }
pred transitive[r: univ -> univ] { all a: r.univ | a.r.r in a.r }
pred acyclic[r: univ -> univ, over: set univ] { no a: over | a in a.^r }
pred complete[r: univ -> univ, over: univ] { all disj a, b: over | b in a.r or a in b.r }

pred preorder[r: univ -> univ, over: set univ] { reflexive[r, over] and transitive[r] }
pred equivalence[r: univ -> univ, over: set univ] { preorder[r, over] and symmetric[r] }
pred partialOrder[r: univ -> univ, over: set univ] { preorder[r, over] and antisymmetric[r] }
pred totalOrder[r: univ -> univ, over: set univ] { partialOrder[r, over] and complete[r, over] }
