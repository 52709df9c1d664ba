"""Checks a workload's dump with one DuckDB query for each fact: check.py WORKLOAD DUMP.

Exits 0 if every fact holds, 1 if one does not, and 2 if the dump cannot be read.
"""

import importlib
import os
import sys

REF = "STRUCT(ref BIGINT)"

LIST_FIELDS = f"next {REF}, first {REF}"
LIST_TABLES = """
CREATE TABLE node AS SELECT id, fields.next.ref AS next FROM object WHERE type = 'demo.Node';
CREATE TABLE list AS SELECT id, fields.first.ref AS first FROM object WHERE type = 'demo.List';
CREATE TABLE hop AS SELECT id, next FROM node WHERE next IS NOT NULL;
CREATE TABLE member AS SELECT id AS list, first AS node FROM list;
"""
# Pointer doubling takes log n joins, where a recursive query would take one for each node.
LIST_ROUND = """
CREATE OR REPLACE TABLE member AS
  FROM member UNION SELECT list, next FROM member JOIN hop ON node = id;
CREATE OR REPLACE TABLE hop AS SELECT a.id, b.next FROM hop a JOIN hop b ON a.next = b.id;
"""
LIST_FACTS = {
    "NodeInOneList": """
        SELECT id FROM node LEFT JOIN member ON member.node = id
        GROUP BY id HAVING count(member.list) <> 1""",
    "NoCycle": "FROM hop",
}

SHOP_FIELDS = f"""
    email VARCHAR, creditLimit BIGINT, orders STRUCT("set" {REF}[]), sku VARCHAR, price BIGINT,
    stock BIGINT, number BIGINT, customer {REF}, status STRUCT("enum" VARCHAR),
    lines STRUCT("set" {REF}[]), total BIGINT, product {REF}, quantity BIGINT, amount BIGINT"""
SHOP_TABLES = """
CREATE TABLE customer AS SELECT id, fields.email, fields.creditLimit FROM object
  WHERE type = 'demo.Customer';
CREATE TABLE product AS SELECT id, fields.sku, fields.price, fields.stock FROM object
  WHERE type = 'demo.Product';
CREATE TABLE purchase AS SELECT id, fields.number, fields.customer.ref AS customer, fields.total,
  fields.status."enum" = 'OPEN' AS open FROM object WHERE type = 'demo.Order';
CREATE TABLE line AS SELECT id, fields.product.ref AS product, fields.quantity, fields.amount
  FROM object WHERE type = 'demo.Line';
CREATE TABLE placed AS SELECT id AS customer, unnest(fields.orders."set").ref AS purchase
  FROM object WHERE type = 'demo.Customer';
CREATE TABLE holds AS SELECT id AS purchase, unnest(fields.lines."set").ref AS line
  FROM object WHERE type = 'demo.Order';
"""
SHOP_FACTS = {
    "UniqueEmails": "SELECT email FROM customer GROUP BY email HAVING count(*) > 1",
    "UniqueSkus": "SELECT sku FROM product GROUP BY sku HAVING count(*) > 1",
    "UniqueOrderNumbers": "SELECT number FROM purchase GROUP BY number HAVING count(*) > 1",
    "CustomerListsItsOrders": """
        SELECT 1 FROM placed FULL JOIN purchase p ON placed.purchase = p.id
        WHERE placed.customer IS DISTINCT FROM p.customer""",
    "LineInOneOrder": """
        SELECT id FROM line LEFT JOIN holds h ON h.line = id
        GROUP BY id HAVING count(h.purchase) <> 1""",
    "OneLinePerProduct": """
        SELECT 1 FROM holds h JOIN line l ON h.line = l.id
        GROUP BY h.purchase, l.product HAVING count(*) > 1""",
    "LineAmounts": """
        SELECT 1 FROM line l JOIN product p ON l.product = p.id
        WHERE quantity <= 0 OR amount <> quantity * price""",
    "OrderTotals": """
        SELECT 1 FROM purchase p JOIN holds h ON h.purchase = p.id JOIN line l ON h.line = l.id
        GROUP BY p.id, total HAVING sum(amount) <> total""",
    "WithinCreditLimit": """
        SELECT 1 FROM customer c JOIN placed ON placed.customer = c.id
        JOIN purchase p ON placed.purchase = p.id WHERE open
        GROUP BY c.id, creditLimit HAVING sum(total) > creditLimit""",
    "StockCoversOpenOrders": """
        SELECT 1 FROM line l JOIN product p ON l.product = p.id
        WHERE l.id IN (SELECT h.line FROM holds h JOIN purchase o ON h.purchase = o.id WHERE open)
        GROUP BY p.id, stock HAVING sum(quantity) > stock""",
}


def failed_facts(workload: str, dump: str) -> list[str]:
    # By name, so that the type checker does not need the package.
    database = importlib.import_module("duckdb").connect()
    is_shop = workload == "shop"
    fields = SHOP_FIELDS if is_shop else LIST_FIELDS
    database.execute(
        "CREATE TABLE object AS SELECT unnest(objects, max_depth := 2) FROM read_json("
        "$dump, columns = {objects: $shape}, maximum_object_size = $size)",
        {
            "dump": dump,
            "shape": f"STRUCT(id BIGINT, type VARCHAR, fields STRUCT({fields}))[]",
            "size": os.path.getsize(dump) + 1,
        },
    )
    database.execute(SHOP_TABLES if is_shop else LIST_TABLES)
    if not is_shop:
        (nodes,) = database.execute("SELECT count(*) FROM node").fetchone()
        for _ in range(nodes.bit_length()):
            if database.execute("FROM hop LIMIT 1").fetchone():
                database.execute(LIST_ROUND)
    facts = SHOP_FACTS if is_shop else LIST_FACTS
    return [
        name for name, query in facts.items() if database.execute(f"{query} LIMIT 1").fetchone()
    ]


def main() -> int:
    try:
        failed = failed_facts(sys.argv[1], sys.argv[2])
    except Exception as error:  # An uncaught one would exit with 1, which is a verdict.
        print(error, file=sys.stderr)
        return 2
    print(*failed)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
