"""The routes of JavaScript's web frameworks."""

import pytest

from tests.support.sources import assert_survives_damage, served

EXPRESS = {
    "app.js": """
        const express = require("express"), axios = require("axios"), users = require("./users")
        const app = express(), cache = new Map()
        app.use("/api", guard, users)
        const mounts = [{ path: "/old", router: require("./old") }]
        mounts.forEach((each) => app.use(each.path, each.router))
        app.get("/health", (req, res) => res.end())
        app.get("env"); cache.get("/no", other); axios.get("/no", options)
    """,
    "users.js": """
        import { Router } from "express"
        import * as handlers from "./handlers"
        const router = Router(), inner = Router()
        router.route("/users").get(handlers.list).post(guard, caught(handlers.create))
        inner.delete("/:id", handlers.remove)
        router.use("/users", inner)
        export default router
    """,
    "old.js": 'const router = require("express").Router()\nrouter.all("/", gone)\nmodule.exports = router',
    "handlers.js": "export function list() {}\nexport function create() {}\nexport const remove = () => {}",
}
KOA = {
    "app.ts": """
        import Router from "@koa/router"
        const api = new Router({ prefix: "/api" }), posts = new Router()
        posts.get("post", "/:id", show)
        api.use("/posts", posts.routes(), posts.allowedMethods())
        function show(ctx) {}
    """
}
FASTIFY = {
    "package.json": '{"dependencies": {"@fastify/autoload": "6"}}',
    "routes/shelves/_id/index.js": 'export default async (fastify) => { fastify.get("/size", size) }',
    "app.js": """
        import Fastify from "fastify"
        import books from "./books.js"
        const app = Fastify()
        app.register(books, { prefix: "/books" })
        app.register(async (admin) => { admin.post("/reset", { schema }, reset) }, { prefix: "/admin" })
        function reset() {}
    """,
    "books.js": """
        export default async function books(fastify) {
          fastify.get("/:id", async (request, reply) => {})
          fastify.route({ method: ["PUT", "PATCH"], url: "/:id", handler: change })
        }
        function change() {}
    """,
}
HAPI = {
    "app.js": """
        const Hapi = require("@hapi/hapi")
        const server = Hapi.server()
        server.route([{ method: "GET", path: "/notes/{id}", options: { handler: note } }])
        server.register(require("./plugin"), { routes: { prefix: "/v1" } })
        send({ method: "GET", path: "/no" })
        function note() {}
    """,
    "plugin.js": 'exports.register = (server) => { server.route({ method: "*", path: "/any", handler: any }) }',
}
NEST = {
    "api/src/main.ts": 'async function start() { const app = await create(); app.setGlobalPrefix("v1") }',
    "api/src/cats/cats.ts": """
        @Controller("cats")
        export class Cats {
          @Get(":id") @Header("a", "b") find() {}
          @Post() create() {}
          helper() {}
        }
    """,
    "other/dogs.ts": '@Controller({ path: "dogs" }) class Dogs { @Get() all() {} }',
}
NEXT = {
    "package.json": '{"dependencies": {"next": "15"}}',
    "src/app/(shop)/items/[id]/page.tsx": "export default function Item() {}",
    "src/app/api/items/route.ts": "export async function GET() {}\nconst make = () => {}\nexport { make as POST }",
    "src/app/_parts/page.tsx": "export default function Part() {}",
    "pages/api/ping.js": "export default function ping() {}",
    "pages/_app.js": "export default function App() {}",
}
SVELTEKIT = {
    "src/routes/(site)/blog/[slug]/+page.svelte": "<h1>Hi</h1>",
    "src/routes/login/+page.server.ts": "export const load = () => {}\nexport const actions = { leave: () => {} }",
    "src/routes/api/+server.js": "export function DELETE() {}",
}
CASES = {
    "express": (
        EXPRESS,
        "GET /health GET /health, GET /api/users list, POST /api/users create, DELETE /api/users/:id remove"
        ", ANY /old gone",
    ),
    "koa": (KOA, "GET /api/posts/:id show"),
    "fastify": (
        FASTIFY,
        "GET /shelves/:id/size size, "
        "POST /admin/reset reset, GET /books/:id books.GET /:id, PUT /books/:id change, PATCH /books/:id change",
    ),
    "hapi": (HAPI, "GET /notes/{id} note, ANY /v1/any any"),
    "nestjs": (NEST, "GET /v1/cats/:id Cats.find, POST /v1/cats Cats.create, GET /dogs Dogs.all"),
    "nextjs": (NEXT, "GET /items/[id] Item, GET /api/items GET, POST /api/items make, ANY /api/ping ping"),
    "sveltekit": (
        SVELTEKIT,
        "GET /blog/[slug] +page, GET /login load, POST /login?/leave actions.leave, DELETE /api DELETE",
    ),
}


@pytest.mark.parametrize("framework", CASES)
def test_routes_have_their_whole_patterns_and_their_handlers(framework):
    files, expected = CASES[framework]
    assert served(files) == {f"{framework} {each}" for each in expected.split(", ")}
    assert_survives_damage(files)
