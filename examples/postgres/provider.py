"""A Hearth provider for the roles and databases of one PostgreSQL server.

It connects as libpq's variables say (PGHOST, PGUSER, PGPASSWORD...), with CREATEROLE and CREATEDB.
"""

import contextlib
import hashlib
import re
from collections.abc import AsyncIterator

import psycopg
from psycopg import AsyncConnection, errors
from psycopg.conninfo import make_conninfo
from psycopg.sql import SQL, Composable, Identifier, Literal

from hearth.provider import Attributes, Created, Failure, Later, Provider, Replace, Request, main


def tenant(request: Request) -> str:
    return hashlib.sha256(request.namespace.encode()).hexdigest()[:16]


def new_name(request: Request) -> str:
    """The same for each delivery of a CREATE, and different for a replacement."""
    prefix = request.properties["prefix"]
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,23}", prefix):
        raise Failure("prefix must be a lowercase word of at most 24 characters")
    return f"{prefix}_{tenant(request)}_{hashlib.sha256(request.token.encode()).hexdigest()[:12]}"


def owned(request: Request, name: str) -> Identifier:
    """Tenants write the names in a request, so each may touch only those made for it."""
    if not re.fullmatch(rf"[a-z0-9_]{{1,24}}_{tenant(request)}_[0-9a-f]{{12}}", name):
        raise Failure(f"{name} was not made for the namespace {request.namespace}")
    return Identifier(name)


@contextlib.asynccontextmanager
async def server(leftover: str = "") -> AsyncIterator[AsyncConnection]:
    """`leftover` is what a failure may leave behind, for Hearth to delete."""
    try:
        async with await AsyncConnection.connect(autocommit=True, connect_timeout=10) as connection:
            # So that this account may give databases to the roles that it makes, and drop them.
            await connection.execute("SET createrole_self_grant = 'set, inherit'")
            yield connection
    except psycopg.OperationalError as error:
        raise Later(f"PostgreSQL is not available: {error}", seconds=2) from error
    except psycopg.Error as error:
        raise Failure(error.diag.message_primary or str(error), physical_id=leftover) from error


async def run(connection: AsyncConnection, statement: str, *parts: Composable) -> None:
    await connection.execute(SQL(statement).format(*parts))


async def row(statement: str, name: str) -> tuple:
    async with server() as connection:
        found = await (await connection.execute(statement, [name])).fetchone()
    if found is None:
        raise Replace(f"{name} does not exist")
    return found


class Role(Provider):
    type_name = "Example::PostgreSQL::Role"

    async def create(self, request: Request) -> Created:
        name = new_name(request)
        async with server(leftover=name) as connection:
            with contextlib.suppress(errors.DuplicateObject):
                await run(connection, "CREATE ROLE {} LOGIN", Identifier(name))
            return Created(name, await self._configure(connection, request, name))

    async def update(self, request: Request) -> Attributes:
        async with server() as connection:
            try:
                return await self._configure(connection, request, request.physical_id)
            except errors.UndefinedObject:
                raise Replace("the role is gone") from None

    async def _configure(
        self, connection: AsyncConnection, request: Request, name: str
    ) -> Attributes:
        password, limit = request.properties["password"], request.properties["connection_limit"]
        # Hashed here, so that the server's log of statements never has it.
        hashed = connection.pgconn.encrypt_password(
            password.encode(), name.encode(), b"scram-sha-256"
        )
        statement = "ALTER ROLE {} CONNECTION LIMIT {} PASSWORD {}"
        role = owned(request, name)
        await run(connection, statement, role, Literal(limit), Literal(hashed.decode()))
        place = {"host": connection.info.host, "port": connection.info.port}
        return {"name": name, "dsn": make_conninfo(**place, user=name, password=password)}

    async def delete(self, request: Request) -> None:
        async with server() as connection:
            await run(connection, "DROP ROLE IF EXISTS {}", owned(request, request.physical_id))

    async def check(self, request: Request) -> None:
        owned(request, request.physical_id)
        statement = "SELECT rolconnlimit FROM pg_roles WHERE rolname = %s"
        (limit,) = await row(statement, request.physical_id)
        if limit != request.properties["connection_limit"]:
            raise Failure(f"its connection limit is {limit}")

    async def suspend(self, request: Request) -> None:
        async with server() as connection:
            await run(connection, "ALTER ROLE {} NOLOGIN", owned(request, request.physical_id))

    async def resume(self, request: Request) -> None:
        async with server() as connection:
            await run(connection, "ALTER ROLE {} LOGIN", owned(request, request.physical_id))


class Database(Provider):
    type_name = "Example::PostgreSQL::Database"

    async def create(self, request: Request) -> Created:
        name, owner = new_name(request), owned(request, request.properties["owner"])
        database, encoding = Identifier(name), Literal(request.properties["encoding"])
        async with server(leftover=name) as connection:
            with contextlib.suppress(errors.DuplicateDatabase):
                statement = "CREATE DATABASE {} OWNER {} ENCODING {} TEMPLATE template0"
                await run(connection, statement, database, owner, encoding)
            await run(connection, "REVOKE ALL ON DATABASE {} FROM PUBLIC", database)
        return Created(name, {"name": name})

    async def update(self, request: Request) -> None:
        database = owned(request, request.physical_id)
        owner = owned(request, request.properties["owner"])
        async with server() as connection:
            await run(connection, "ALTER DATABASE {} OWNER TO {}", database, owner)

    async def delete(self, request: Request) -> None:
        database = owned(request, request.physical_id)
        async with server() as connection:
            await run(connection, "DROP DATABASE IF EXISTS {} WITH (FORCE)", database)

    async def check(self, request: Request) -> None:
        owned(request, request.physical_id)
        statement = "SELECT pg_get_userbyid(datdba) FROM pg_database WHERE datname = %s"
        (owner,) = await row(statement, request.physical_id)
        if owner != request.properties["owner"]:
            raise Failure(f"its owner is {owner}")


if __name__ == "__main__":
    main(Role(), Database())
