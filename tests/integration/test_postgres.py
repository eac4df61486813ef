"""`load`, against a real server on loopback."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest
from support import EVERY_SOURCE, call, multiset, read, scenario

PASSWORD = "s3cret/p@ss"
SHOP = ["shop", "--scale", 0.01]


@pytest.fixture(scope="module")
def server():
    """The variables that reach it. It takes only TLS connections."""
    programs = Path(shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"))).parent
    # PostgreSQL does not run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(command):
            subprocess.run(command, shell=True, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        run(
            f"echo '{PASSWORD}' > password && {programs}/initdb data --username=tester --pwfile=password --encoding=UTF8 --auth=scram-sha-256"
        )
        new = "openssl req -x509 -newkey rsa:2048 -nodes -days 2"
        run(
            f"{new} -subj /CN=authority -keyout ca.key -out ca.crt && {new} -subj /CN=other -keyout other.key -out other.crt"
        )
        run(
            f"{new} -subj /CN=localhost -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE "
            "-CA ca.crt -CAkey ca.key -keyout data/server.key -out data/server.crt"
        )
        run("echo 'hostssl all all 127.0.0.1/32 scram-sha-256' > data/pg_hba.conf")
        run(f"{programs}/pg_ctl start -D data -l log -o '-p {port} -h 127.0.0.1 -k {folder} -c ssl=on -c fsync=off'")
        try:
            yield {
                "PGHOST": "127.0.0.1",
                "PGPORT": str(port),
                "PGUSER": "tester",
                "PGPASSWORD": PASSWORD,
                "PGDATABASE": "postgres",
                "FOLDER": folder,
            }
        finally:
            run(f"{programs}/pg_ctl stop -D data -m immediate")


@pytest.fixture
def database(server, monkeypatch):
    for name, value in server.items():
        monkeypatch.setenv(name, value)
    with psycopg.connect(autocommit=True) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        yield connection


def load(*arguments, **options):
    return call("load", *arguments, "--to", "postgres://", **options)


def one(database, sql):
    return database.execute(sql).fetchone()[0]


def test_every_type_arrives_with_its_values(database):
    printed = load(EVERY_SOURCE).stdout
    call("generate", EVERY_SOURCE, "--out", "data")
    for table in ("parents", "children", "empty"):
        assert multiset(database.execute(f"TABLE {table}", binary=True)) == multiset(read(f"data/{table}"))
    assert "no foreign key on parent_id: it has orphans" in printed


def test_the_shop_gets_its_keys_and_is_not_replaced_unasked(database):
    load(*SHOP)
    keys = {
        row[0]
        for row in database.execute(
            "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'public'::regnamespace"
        )
    }
    assert {"PRIMARY KEY (order_id, line_number)", "FOREIGN KEY (manager_id) REFERENCES employees(employee_id)"} <= keys
    assert sum(key.startswith("FOREIGN") for key in keys) == 5
    assert "already exists" in load("shop", "--scale", 0.02, code=2).stderr
    assert one(database, "SELECT count(*) FROM order_lines") == 6000
    load("shop", "--scale", 0.02, "--force")
    assert one(database, "SELECT count(*) FROM order_lines") == 12_000


def test_existing_tables_are_filled_by_name_all_or_nothing(database):
    database.execute("""
        CREATE TABLE users (joined date DEFAULT now(), email varchar(80), id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
        CREATE TABLE posts (id serial PRIMARY KEY, user_id int REFERENCES users, likes int CHECK (likes < 100))""")
    text = scenario("""
        params.most = 99
        tables.posts = { rows = 900, columns = { id.sequence = {}, user_id.ref = "users.id", likes.range = [0, "${most}"] } }
        tables.users = { rows = 50, columns = { id.sequence = {}, Email.fake = "email" } }""")
    load(text, "--into-existing")
    assert one(database, "INSERT INTO users (email) VALUES ('new@example.com') RETURNING id") == 51
    assert one(database, "INSERT INTO posts (user_id) VALUES (51) RETURNING id") == 901

    assert "duplicate key" in load(text, "--into-existing", code=3).stderr
    assert "posts_likes_check" in load(text, "--into-existing", "--truncate", "--set", "most=500", code=3).stderr
    assert [one(database, f"SELECT count(*) FROM {table}") for table in ("users", "posts")] == [51, 901]
    load(text, "--into-existing", "--truncate")
    assert [one(database, f"SELECT count(*) FROM {table}") for table in ("users", "posts")] == [50, 900]


def test_names_and_values_stay_text(database):
    database.execute("CREATE TABLE kept ()")
    text = scenario(
        r"""tables.'t"; DROP TABLE kept; --' = { rows = 3, columns.'a"b' = { values = ['\.', "", "x\ny"], even = true } }"""
    )
    load(text, "--db-schema", 'odd "one"')
    rows = database.execute('SELECT "a""b" FROM "odd ""one"""."t""; DROP TABLE kept; --"').fetchall()
    assert sorted(rows) == [("",), ("\\.",), ("x\ny",)] and one(database, "SELECT count(*) FROM kept") == 0


@pytest.mark.parametrize(
    ("host", "mode", "authority", "code"),
    [
        ("localhost", "verify-full", "ca", 0),
        ("127.0.0.1", "verify-ca", "ca", 0),
        ("127.0.0.1", "verify-full", "ca", 3),
        ("localhost", "verify-ca", "other", 3),
        ("localhost", "disable", "ca", 3),
    ],
)
def test_tls_modes(database, server, host, mode, authority, code):
    url = f"postgres://tester:s3cret%2Fp%40ss@{host}/postgres?sslmode={mode}&sslrootcert={server['FOLDER']}/{authority}.crt"
    done = call("load", *SHOP, "--table", "employees", "--to", url, code=code, env={"PGPASSWORD": "other"})
    assert "s3cret" not in done.stdout + done.stderr


def test_a_wrong_password_is_not_printed(database):
    said = call("load", *SHOP, "--to", "postgres://tester:guess123@127.0.0.1/postgres", code=3).stderr
    assert "authentication failed" in said and "guess123" not in said
