from tests.accounts.people import project, sign_up
from tests.support.waiting import eventually


def test_a_deletion_reaches_the_users_documents_under_any_name(serve):
    patterns = ["/orgs/{orgId}/members/{userId}", "/orgs/{orgId}/rooms/{room}/seats/of-{userId}"]
    server = serve(project("shop", {"deleteWithAccount": patterns}))
    user, admin = sign_up(server.stranger("shop")), server.admin("shop")
    me = user.user_id
    own = [f"/orgs/{org}/members/{me}" for org in ("a", "a-", "b")]
    own += [f"/orgs/c/members/{me}/notes/n", f"/orgs/a/rooms/r/seats/of-{me}", f"/orgs/b/rooms/s/seats/of-{me}"]
    others = ["/orgs/a", "/orgs/a/members/bob", f"/orgs/a/members/{me}x", f"/orgs/a/guests/{me}", "/orgs/a/rooms/r"]
    admin.call("WRITE_BATCH", {"writes": [{"put": {"path": path, "data": {}}} for path in own + others]})

    user.call("DELETE_MY_ACCOUNT")

    eventually(lambda: admin.send("PUT_ACCOUNT", {"userId": me}).status == 200)
    assert [path for path in own + others if admin.read(path).status == 200] == others
