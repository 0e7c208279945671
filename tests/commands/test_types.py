"""`rbs-core types`. The compiler checks what the types mean, in clients/typescript/test/typed."""

from tests.support.command import CHECKOUT, run
from tests.support.config import open_project, write_config

TYPED = CHECKOUT / "clients/typescript/test/typed"


def schemas(*paths, schema=None):
    return [{"path": path, "schema": schema or {"properties": {"name": {"type": "string"}}}} for path in paths]


def test_the_types_that_the_compiler_checks_are_current_and_hold_no_parameter(tmp_path):
    done = run("types", TYPED / "manifests", cwd=tmp_path, env={"RBS_PARAM_Region": "secret-region"})

    assert (done.status, done.stderr) == (0, "")
    assert done.stdout == (TYPED / "rbs-types.ts").read_text(), "write it again with rbs-core types"


def test_each_of_several_projects_has_a_type_of_its_own(tmp_path):
    blog = open_project("my-blog", documentSchemas=schemas("/items/{id}", schema={"required": ["title"]}))
    write_config(tmp_path / "config", blog, open_project("shop", documentSchemas=schemas("/items/{id}")))

    both, one = (run("types", "config", *flags, cwd=tmp_path).stdout for flags in ((), ("--project", "shop")))

    assert all(f"export type {name} = " in both for name in ("MyBlogProject", "ShopProject", "ItemsDocument2"))
    assert "export type Project = " in one
    assert "title" not in one


def test_a_bad_schema_is_a_config_error_and_prints_no_types(tmp_path):
    write_config(tmp_path / "config", open_project("shop", documentSchemas=schemas("/a/{id}", schema={"type": "str"})))

    done = run("types", "config", cwd=tmp_path)

    assert (done.status, done.stdout) == (1, "")
    assert "documentSchemas[0].schema.type" in done.stderr
