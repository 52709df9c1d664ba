sig Item {}
sig Stack { var items: seq Item }

pred push[s: Stack, item: Item] { s.items' = s.items.add[item] }
pred pop[s: Stack, result: Item] { result = s.items.last and s.items' = s.items.butlast }
