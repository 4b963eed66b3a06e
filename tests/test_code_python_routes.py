"""The routes of Flask, FastAPI and Django, and `code routes`."""

import json

import pytest

from tests.support.commands import Commands
from tests.support.sources import assert_survives_damage, served

FLASK = {
    "shop/__init__.py": """
        from flask import Flask
        from . import orders
        from .views import Stock, ping

        def create_app():
            app = Flask(__name__)
            app.register_blueprint(orders.bp)
            app.register_blueprint(orders.bp, url_prefix="/old")
            app.add_url_rule("/ping", "ping", ping)
            app.add_url_rule("/stock", view_func=Stock.as_view("stock"))
            return app

        def expose(app, rule, view):
            app.add_url_rule(rule, view_func=view)
    """,
    "shop/views.py": "class Stock: ...\ndef ping(): ...\n",
    "shop/orders.py": """
        from flask import Blueprint
        bp = Blueprint("orders", __name__, url_prefix="/orders")

        @bp.route("/<int:id>", methods=["GET", "put"])
        def order(id): ...

        @cache.get("key")
        def no_route(): ...
    """,
}
FASTAPI = {
    "app/main.py": """
        from fastapi import FastAPI
        from app.items import router
        from app.config import settings
        V1 = "/v1"
        app = FastAPI()
        app.include_router(router, prefix=V1)
        app.include_router(router, prefix=settings.NEXT)

        @app.websocket("/feed")
        async def feed(socket): ...
    """,
    "app/items.py": """
        from fastapi import APIRouter
        router = APIRouter(prefix="/items")

        @router.delete("/{id}")
        async def drop(id: int): ...
    """,
}
DJANGO = {
    "site/urls.py": """
        from django.urls import include, path
        urlpatterns = [path("blog/", include("blog.urls"))]
    """,
    "blog/urls.py": """
        from django.urls import include, path, re_path
        from rest_framework import routers
        from . import views
        router = routers.DefaultRouter()
        router.register("tags", views.Tags)
        urlpatterns = [
            path("<int:id>/", login_required(views.post)),
            re_path(r"^old/(?P<id>\\d+)$", views.Archive.as_view()),
            path("my/", include([path("drafts/", views.post)])),
            path("api/", include(router.urls)),
        ]
    """,
    "blog/views.py": "def post(request, id): ...\nclass Archive: ...\nclass Tags: ...\n",
}


def test_flask():
    assert served(FLASK) == {
        *(f"flask {verb} /{prefix}/<int:id> order" for verb in ("GET", "PUT") for prefix in ("orders", "old")),
        "flask GET /ping ping",
        "flask ANY /stock Stock",
    }


def test_fastapi():
    assert served(FASTAPI) == {
        "fastapi DELETE /v1/items/{id} drop",
        "fastapi DELETE /${settings.NEXT}/items/{id} drop",
        "fastapi WEBSOCKET /feed feed",
    }


def test_django():
    assert served(DJANGO) == {
        "django ANY /blog/<int:id>/ post",
        "django ANY /blog/old/(?P<id>\\d+) Archive",
        "django ANY /blog/my/drafts/ post",
        "django ANY /blog/api/tags/ Tags",
    }


def test_damaged_source_never_raises():
    assert_survives_damage(FLASK | FASTAPI | DJANGO)


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_the_sources_routes_come_first_and_fit_the_budget(inside, monkeypatch, capsys, form):
    def app(prefix):
        return "from flask import Flask\n" + "".join(f"@app.get('/{prefix}{n}')\ndef v{n}(): ...\n" for n in range(40))

    inside.commit({"tests/test_web.py": app("a"), "web.py": app("z")})
    printed = Commands(inside, monkeypatch, capsys).text("code", "routes", "--budget", 200, *form)
    assert len(printed) <= 800
    assert "/z0" in printed
    assert "/a" not in printed
    if form:
        data = json.loads(printed)["data"]
        assert len(data["routes"]) + data["omitted"]["routes"] == data["total"] == 80
