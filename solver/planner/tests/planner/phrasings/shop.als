// Records with keys, references and totals. One customer places half of all orders.
sig Customer { email, region, tax: Int, likes: set Product, orders: set Order }
sig Product { stock: Int }
sig Order { customer: Customer, number, total: Int, lines: some Line }
sig Line { product: Product, quantity: Int }

fact Unique { all a, b: Customer | a.email = b.email implies a = b }
fact UniqueInPairs { no disj a, b: Order | a.customer = b.customer and a.number = b.number }
fact UniqueByProduct { all disj a, b: Order | a.customer -> a.number != b.customer -> b.number }
fact UniqueForCustomer { all c: Customer | all disj a, b: c.orders | a.number != b.number }
fact UniqueSets { all disj a, b: Customer | a.likes != b.likes }
fact UniqueByLone { all c: Customer, n: Int | lone c.orders & number.n }
fact Dependency { all a, b: Customer | a.region = b.region implies a.tax = b.tax }
fact DependencyByDisj { no disj a, b: Customer | a.region = b.region and a.tax != b.tax }
fact DependencyByJoin { all r: Customer.region | one region.r.tax }
fact AllAlike { all a, b: Order | a.total = b.total }
fact Listed { all c: Customer | c.orders = { o: Order | o.customer = c } }
fact ListedByTranspose { orders = ~customer }
fact ListedByMember { all o: Order | o in o.customer.orders }
fact ListedByCount { all c: Customer | #c.orders = #customer.c }
fact OneOrder { all l: Line | one o: Order | l in o.lines }
fact OneOrderByArrow { lines in Order one -> some Line }
fact OneOrderByPairs { all disj a, b: Order | disj[a.lines, b.lines] }
fact OneLine { all o: Order, p: Product | lone l: o.lines | l.product = p }
fact OneLineByJoin { all o: Order, p: Product | lone o.lines & product.p }
fact OneLineByCount { all o: Order | #o.lines = #o.lines.product }
fact OneLineByBound { all o: Order, p: Product | #(o.lines & product.p) < 2 }
fact Totals { all o: Order | o.total = (sum l: o.lines | l.quantity) }
fact Stock { all p: Product | (sum l: Order.lines & product.p | l.quantity) <= p.stock }
fact StockByFilter { all p: Product | (sum l: Line | l.product = p => l.quantity else 0) <= p.stock }
fact StockByComprehension { all p: Product | p.stock >= (sum l: { m: Line | m.product = p } | l.quantity) }
fact Consecutive { all o: Order | o.number = 0 or some e: Order | e.number = minus[o.number, 1] }
fact ConsecutiveBackward { all o: Order | o.number = 0 or some e: Order | plus[e.number, 1] = o.number }
fact NoGaps { all i: Int | 0 <= i and i < #Order implies i in Order.number }
fact Latest { one o: Order | all e: Order - o | e.number < o.number }
fact LatestOfCustomer { all c: Customer | lone o: c.orders | no e: c.orders | e.number > o.number }
fact Regions { all c: Customer | #{ d: Customer | d.region = c.region } <= #Customer }
fact Referenced { all l: Line | some c: Customer, o: c.orders | l in o.lines }
