import datetime as dt
import enum
import uuid
from decimal import Decimal

import pytest
from subjects import need, verdict
from test_values import dump

sqlalchemy, orm = need("sqlalchemy"), need("sqlalchemy.orm")
Mapped, column, ForeignKey = orm.Mapped, orm.mapped_column, sqlalchemy.ForeignKey


class Base(orm.DeclarativeBase):
    pass


class Status(enum.Enum):
    NEW = "new"
    PAID = "paid"


class Customer(Base):
    __tablename__ = "customers"
    id: Mapped[uuid.UUID] = column(primary_key=True, default=uuid.uuid4)
    orders: Mapped[list["Order"]] = orm.relationship(back_populates="customer")


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = column(primary_key=True)
    status: Mapped[Status]
    total: Mapped[Decimal] = column(sqlalchemy.Numeric(10, 2))
    discount: Mapped[float]
    created: Mapped[dt.datetime]
    customer_id: Mapped[uuid.UUID] = column(ForeignKey("customers.id"))
    customer: Mapped[Customer] = orm.relationship(back_populates="orders")
    items: Mapped[list["LineItem"]] = orm.relationship()


class LineItem(Base):
    __tablename__ = "line_items"
    id: Mapped[int] = column(primary_key=True)
    order_id: Mapped[int] = column(ForeignKey("orders.id"))
    qty: Mapped[int]
    price: Mapped[Decimal] = column(sqlalchemy.Numeric(10, 2))


class Employee(Base):
    __tablename__ = "employees"
    id: Mapped[int] = column(primary_key=True)
    manager_id: Mapped[int | None] = column(ForeignKey("employees.id"))
    manager: Mapped["Employee | None"] = orm.relationship(remote_side=[id], post_update=True)


QUANTITIES = """
sig Customer { orders: set Order } sig Order { items: set LineItem } sig LineItem { qty: Int }
fact Positive { all i: LineItem | i.qty > 0 }
"""
LOADING = """[field]
Customer.orders = { call = "orders" }
Order.items = { call = "items" }
LineItem.qty = { call = "qty" }
"""
ACYCLIC = "sig Employee { manager: lone Employee } fact { no e: Employee | e in e.^manager }"


@pytest.fixture
def session():
    engine = sqlalchemy.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        yield session
    engine.dispose()


def seed(session, qty=2):
    customer = Customer()
    for day, count in ((1, 2), (2, qty)):
        items = [
            LineItem(qty=count, price=Decimal("19.99")),
            LineItem(qty=1, price=Decimal("0.10")),
        ]
        amounts = {"total": Decimal("40.08"), "discount": 0.15}
        created = dt.datetime(2026, 1, day)
        Order(status=Status.PAID, created=created, customer=customer, items=items, **amounts)
    session.add(customer)
    session.flush()
    return customer


def test_models_are_their_fields_and_nothing_more(session):
    types = {one["type"].rpartition(".")[2] for one in dump(seed(session))["objects"]}
    # An enum has an object for each member, and a dict of them.
    assert types == {"Customer", "Order", "LineItem", "InstrumentedList", "Status", "dict"}


@pytest.mark.parametrize(("qty", "expected"), [(2, "conforms"), (-1, "violation")])
def test_loaded_rows_are_checked_from_a_model_or_the_session(spec, session, qty, expected):
    customer = seed(session, qty)
    assert [verdict(spec(QUANTITIES), root) for root in (customer, session)] == [expected] * 2


@pytest.mark.parametrize(("qty", "expected"), [(2, "conforms"), (-1, "violation")])
def test_expired_rows_are_unknown_unless_the_mapping_loads_them(spec, session, qty, expected):
    customer = seed(session, qty)
    session.commit()
    assert verdict(spec(QUANTITIES), customer) == "undecided"
    assert not session.in_transaction()
    assert verdict(spec(QUANTITIES, LOADING), customer) == expected


@pytest.mark.parametrize(("qty", "more"), [(-1, ""), (2, "fact { all o: Order | some o.items }")])
def test_a_relationship_that_is_not_loaded_is_not_empty(spec, session, qty, more):
    seed(session, qty)
    session.commit()
    session.expunge_all()
    customer = session.query(Customer).one()
    assert min(customer.orders, key=lambda order: order.created).items
    assert verdict(spec(QUANTITIES + more), customer) == "undecided"


def test_a_cycle_is_not_hidden_by_lazy_loading(spec, session):
    ann, bob, eve = Employee(id=1), Employee(id=2), Employee(id=3)
    assert verdict(spec(ACYCLIC), [ann, bob, eve]) == "conforms"
    ann.manager, bob.manager = bob, ann
    session.add_all([ann, bob, eve])
    session.commit()
    session.expunge_all()
    staff = session.query(Employee).all()
    assert staff[2].manager is None
    assert verdict(spec(ACYCLIC), staff) == "undecided"


@pytest.mark.parametrize(("qty", "expected"), [(2, "conforms"), (3, "violation")])
def test_an_order_adds_up_to_the_cent(spec, session, qty, expected):
    path = spec("""open embee/decimal
        sig Order { total, discount: Decimal, items: set LineItem }
        sig LineItem { qty: Int, price: Decimal }
        fact { all o: Order | o.total = (sum i: o.items | mul[i.qty, i.price]) }
        fact { all o: Order | o.discount >= 0 and o.discount <= 1 }""")
    assert verdict(path, seed(session, qty)) == expected


def test_enums_and_back_references(spec, session):
    customer = seed(session)
    named = """enum Status { NEW, PAID } sig Customer { orders: set Order }
        sig Order { status: Status, customer: Customer } fact { orders = ~customer }"""
    by_value = 'sig Order { status: String } fact { all o: Order | o.status != "paid" }'
    assert [verdict(spec(text), customer) for text in (named, by_value)] == [
        "conforms",
        "violation",
    ]
