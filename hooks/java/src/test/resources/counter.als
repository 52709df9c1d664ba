sig Counter { var count: Int }

pred add[c: Counter, amount: Int] { c.count' = c.count.plus[amount] }
