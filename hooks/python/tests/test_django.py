import pytest
from subjects import need, verdict
from test_values import dump

django = need("django")
need("django.conf").settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
)
django.setup()
db, models = need("django.db"), need("django.db.models")


class Staff(models.Model):
    boss = models.ForeignKey("self", null=True, on_delete=models.CASCADE, related_name="reports")
    name = models.TextField(default="")

    class Meta:
        app_label = "hr"


DECLARED = "sig Staff { boss: lone Staff }"
ACYCLIC = DECLARED + " fact { no s: Staff | s in s.^boss }"
BY_KEY = '[field]\nStaff.boss = "boss_id"\n[key]\nStaff = "id"\n'


@pytest.fixture(scope="module", autouse=True)
def _two_who_report_to_each_other():
    with db.connection.schema_editor() as editor:
        editor.create_model(Staff)
    Staff.objects.bulk_create([Staff(id=1, boss_id=2), Staff(id=2, boss_id=1)])
    yield
    db.connection.connection.close()


def test_models_are_their_fields_and_nothing_more():
    objects = dump(Staff.objects.select_related("boss").get(id=1))["objects"]
    assert [sorted(one["fields"]) for one in objects] == [
        ["boss", "boss_id", "id", "name"],
        ["boss_id", "id", "name"],
    ]


def test_the_copies_of_a_row_are_one_object_unless_they_differ(spec):
    staff = list(Staff.objects.select_related("boss"))
    assert verdict(spec(ACYCLIC), staff) == "violation"
    assert verdict(spec(DECLARED, BY_KEY), staff) == "conforms"
    staff[0].boss.name = "changed"
    assert verdict(spec(DECLARED, BY_KEY), staff) == "violation"


def test_a_relation_is_read_by_its_key_or_loaded_on_request(spec):
    assert verdict(spec(ACYCLIC), list(Staff.objects.all())) == "undecided"
    assert verdict(spec(ACYCLIC), Staff(id=3)) == "conforms"
    assert verdict(spec(ACYCLIC, BY_KEY), list(Staff.objects.all())) == "violation"
    loading = '[field]\nStaff.boss = { call = "boss" }'
    assert verdict(spec(ACYCLIC, loading), Staff.objects.get(id=1)) == "violation"


def test_a_reverse_relation_is_prefetched_or_loaded_on_request(spec):
    text = "sig Staff { reports: set Staff } fact { no s: Staff | s in s.^reports }"
    assert verdict(spec(text), list(Staff.objects.prefetch_related("reports"))) == "violation"
    loading = '[field]\nStaff.reports = { call = "reports" }'
    assert verdict(spec(text, loading), Staff.objects.get(id=1)) == "violation"


def test_a_query_is_never_run_and_never_empty(spec):
    query = Staff.objects.all()
    assert verdict(spec(ACYCLIC, BY_KEY), [Staff(id=3), query]) == "undecided"
    assert len(query) == 2
    assert verdict(spec(ACYCLIC, BY_KEY), query) == "violation"
