"""Reads the models of SQLAlchemy, Django and Pydantic as their fields, without the internals.

Nothing here loads anything. A column or a relationship that is not loaded is left out of the
object, and since its class has a descriptor of that name, it is read as unknown.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from . import classes
from .containers import Content, content_of

Attributes = dict[Any, Any]

# Past these the walk would take in the framework's schema, connections and caches.
OPAQUE = frozenset(
    {
        "sqlalchemy.engine.base.Connection",
        "sqlalchemy.engine.base.Engine",
        "sqlalchemy.ext.asyncio.engine.AsyncEngine",
        "sqlalchemy.ext.asyncio.session.AsyncSession",
        "sqlalchemy.orm.decl_api.registry",
        "sqlalchemy.orm.mapper.Mapper",
        "sqlalchemy.orm.query.Query",
        "sqlalchemy.orm.scoping.scoped_session",
        "sqlalchemy.orm.session.Session",
        "sqlalchemy.orm.session.sessionmaker",
        "sqlalchemy.orm.state.InstanceState",
        "sqlalchemy.sql.visitors.Visitable",
        "django.db.backends.base.base.BaseDatabaseWrapper",
        "django.db.models.fields.Field",
        "django.db.models.manager.BaseManager",
        "django.db.models.options.Options",
        "django.db.models.query.QuerySet",
        "django.db.models.sql.query.Query",
    }
)

_DJANGO_MODEL = "django.db.models.base.Model"
_DJANGO_FORWARD = "django.db.models.fields.related_descriptors.ForwardManyToOneDescriptor"
_DJANGO_QUERIES = ("django.db.models.manager.BaseManager", "django.db.models.query.QuerySet")
_PYDANTIC_MODELS = ("pydantic.main.BaseModel", "pydantic.v1.main.BaseModel")
_PLUMBING = ("pydantic.main", "pydantic.v1.main", "sqlalchemy.orm.decl_api", "sqlmodel.main")


def is_plumbing(owner: type, name: str) -> bool:
    """Whether a class attribute is the framework's, and so says nothing of a model's fields."""
    is_generated = name.startswith("_sa_") or name == "model_config"
    return is_generated or classes.module_name(owner) in _PLUMBING


def attribute_filters(cls: type) -> list[Callable[[Any, Attributes], None]]:
    """The steps that turn a copy of an instance's `__dict__` into the model's fields."""
    bases = classes.bases_by_name(cls)
    steps: list[Callable[[Any, Attributes], None]] = []
    if any(classes.inherited(cls, name) is not None for name in _SQLALCHEMY_MARKS):
        steps.append(_sqlalchemy_fields)
    if "sqlalchemy.ext.mutable.MutableBase" in bases:
        steps.append(lambda _value, attributes: attributes.pop("_parents", None))
    if _DJANGO_MODEL in bases:
        steps.append(_django_filter(cls))
    if any(name in bases for name in _PYDANTIC_MODELS):
        steps.append(_pydantic_fields)
    return steps


# A mapped class has the first, and the collection of a relationship the second.
_SQLALCHEMY_MARKS = ("_sa_class_manager", "_sa_instrumented")


def _sqlalchemy_fields(_value: Any, attributes: Attributes) -> None:
    state = attributes.get("_sa_instance_state")
    for name in [name for name in attributes if type(name) is str and name.startswith("_sa_")]:
        del attributes[name]
    if state is not None and classes.stored(state, "key") is None:
        # An object that has no row yet has nothing to load: what was not assigned is empty.
        for name in list(dict.keys(classes.stored(state, "manager", {}))):
            attributes.setdefault(name, None)


def _django_filter(cls: type) -> Callable[[Any, Attributes], None]:
    key_columns = {
        name: classes.stored(classes.stored(member, "field"), "attname")
        for name, (_, member) in classes.visible_members(cls).items()
        if _DJANGO_FORWARD in classes.bases_by_name(type(member))
    }

    def fields(value: Any, attributes: Attributes) -> None:
        attributes.pop("_state", None)
        attributes.pop("_prefetched_objects_cache", None)
        attributes.update(loaded_relations(value))
        for name, column in key_columns.items():
            if attributes.get(column, column) is None:
                attributes.setdefault(name, None)

    return fields


def loaded_relations(model: object) -> Attributes:
    """The related objects that a Django model has fetched already."""
    return {
        **classes.stored(classes.stored(model, "_state"), "fields_cache", {}),
        **classes.stored(model, "_prefetched_objects_cache", {}),
    }


def is_django_model(cls: type) -> bool:
    """Whether several instances of a class may stand for one row."""
    return _DJANGO_MODEL in classes.bases_by_name(cls)


def django_row(model: object) -> tuple[Hashable, Attributes] | None:
    """The row that a saved Django model stands for, and the attributes that this copy has.

    Django makes a new instance each time that it fetches a row, and treats those as equal.
    """
    attributes = dict.copy(classes.attributes(model))
    state = classes.attributes(attributes.pop("_state", None))
    attributes.pop("_prefetched_objects_cache", None)
    key_field = classes.stored(classes.inherited(type(model), "_meta"), "pk")
    key = attributes.get(classes.stored(key_field, "attname"))
    if state.get("adding", True) or classes.full_name(type(key)) not in ("int", "str", "uuid.UUID"):
        return None
    return (id(type(model)), state.get("db"), key), attributes


def _pydantic_fields(value: Any, attributes: Attributes) -> None:
    for slot in ("__pydantic_extra__", "__pydantic_private__"):
        if type(more := classes.stored(value, slot)) is dict:
            attributes.update(more)


def _session_content(session: object) -> Content | None:
    """The objects in a SQLAlchemy session: those with a row, and those that wait for one."""
    rows = classes.stored(classes.stored(session, "identity_map"), "_dict")
    pending = classes.stored(session, "_new")
    if type(rows) is not dict or type(pending) is not dict:
        return None
    references = [classes.stored(state, "obj") for state in [*rows.values(), *pending]]
    found = [reference() for reference in references if reference is not None]
    return Content("set", [model for model in found if model is not None])


_CONTENT: Mapping[str, Callable[[Any], Content | None]] = {
    "sqlalchemy.orm.session.Session": _session_content,
    "sqlalchemy.ext.asyncio.session.AsyncSession": lambda session: _session_content(
        classes.stored(session, "sync_session")
    ),
    "django.db.models.query.QuerySet": lambda query: content_of(
        classes.stored(query, "_result_cache")
    ),
    "django.db.models.manager.BaseManager": lambda _: None,
}


def content_reader(cls: type) -> Callable[[Any], Content | None] | None:
    """What reads the models that a session or a query holds."""
    return next((_CONTENT[name] for name in classes.bases_by_name(cls) if name in _CONTENT), None)


def fetched(result: Any) -> Any:
    """The rows of a query that a getter returned, for a mapping that asked to run that getter."""
    bases = classes.bases_by_name(type(result))
    if _DJANGO_QUERIES[0] in bases:
        result = result.all()
    is_query = any(name in bases for name in (*_DJANGO_QUERIES, "sqlalchemy.orm.query.Query"))
    return list(result) if is_query else result
