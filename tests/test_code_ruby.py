"""Ruby: what is defined, what each call means, and the routes of Rails and Sinatra."""

from tests.support.graphs import calls, defined, graph_of
from tests.support.sources import assert_callers_agree, assert_survives_damage, served

SHOP = {
    "lib/shop/cart.rb": """
        # What is about to be bought.

        require "json"
        require_relative "pricing"
        module Shop
          LIMIT = 3
          # Holds items.
          class Cart < Base
            include Pricing
            extend Finding
            attr_reader :ledger
            def initialize(owner)
              super()
              @ledger = Ledger.new
            end
            def self.load(id) = new(id)
            def load = ledger.open?
            def add(item, total = nil)
              price_of(item) if total
              @ledger.record!(item)
              self
            end
            private
            def total = 0
          end
        end
    """,
    "lib/shop/pricing.rb": """
        module Shop
          module Pricing
            def price_of(item) = 1
          end
          module Finding
            def by_owner(owner) = nil
          end
          module Tax
            module_function
            def rate = 2
          end
          class Base
            def initialize; end
          end
          class Ledger
            def record!(item); end
            def open? = true
          end
        end
        class Ledger
          def record!(item); end
        end
    """,
    "lib/shop/extras.rb": "class Shop::Cart\n  def gift_wrap = total\nend\n",
}


def called(body, files=SHOP):
    return {each.split(".rb:")[1] for each in calls(graph_of({**files, "use.rb": body}), "use.rb")}


def test_definitions_have_their_kinds_docs_and_privacy():
    graph = graph_of(SHOP)
    assert defined(graph, "lib/shop/cart.rb") == {
        "Shop": "module",
        "Shop.LIMIT": "constant",
        "Shop.Cart": "class",
        "Shop.Cart.initialize": "constructor",
        **{f"Shop.Cart.{name}": "method" for name in ("ledger", "load", "add", "total")},
    }
    outline = graph.outline("lib/shop/cart.rb")
    assert (outline.purpose, outline.definitions[2].doc) == ("What is about to be bought.", "Holds items.")
    assert [each.name for each in outline.definitions if each.is_private] == ["total"]
    assert graph.edges.imported_by("lib/shop/cart.rb") == ["lib/shop/pricing.rb"]


def test_calls_follow_nesting_mixins_fields_and_super():
    assert {
        each.replace("Shop.", "").replace("lib/shop/", "") for each in calls(graph_of(SHOP), "lib/shop/cart.rb")
    } == {
        "Cart.initialize -> pricing.rb:Base.initialize",
        "Cart.initialize -> pricing.rb:Ledger",
        "Cart.load -> cart.rb:Cart",
        "Cart.load -> cart.rb:Cart.initialize",
        "Cart.load -> cart.rb:Cart.ledger",
        "Cart.load -> pricing.rb:Ledger.open?",
        "Cart.add -> pricing.rb:Pricing.price_of",
        "Cart.add -> pricing.rb:Ledger.record!",
    }
    assert called("Shop::Ledger.new.record!(1)") == {"Shop.Ledger", "Shop.Ledger.record!"}
    assert called("module Shop\n ::Ledger.new.record!(1)\nend") == {"Ledger", "Ledger.record!"}


def test_a_class_may_be_opened_again():
    assert calls(graph_of(SHOP), "lib/shop/extras.rb") == {"Shop.Cart.gift_wrap -> lib/shop/cart.rb:Shop.Cart.total"}
    assert "Shop.Cart.gift_wrap" in called("Shop::Cart.load(1).add(2).gift_wrap")


def test_a_class_and_its_instances_have_their_own_methods():
    graph = graph_of({**SHOP, "use.rb": "cart = Shop::Cart.load(1)\ncart.load\n"})
    assert [each.callee.definition.signature for each in graph.edges.of_file("use.rb")] == [
        "def self.load(id)",
        "def load",
    ]
    assert called("Shop::Cart.by_owner(1)\nShop::Tax.rate") == {"Shop.Finding.by_owner", "Shop.Tax.rate"}
    assert not called("Shop::Cart.add(1)\nShop::Cart.price_of(1)")


def test_a_variable_is_no_call_and_an_unknown_receiver_is_a_guess():
    assert not called("class Shop::Cart\n def f(x)\n  total = 1\n  x.each { |ledger| ledger + total }\n end\nend")
    assert called("def f(x) = x.gift_wrap") == {"Shop.Cart.gift_wrap?"}
    assert not called("def f(x) = x.record!(1)\n'text'.gift_wrap")


def test_rspec_names_its_subject():
    spec = "RSpec.describe Ledger do\n let(:book) { described_class.new }\n it('works') { book.record!(1) }\nend"
    assert called(spec) == {"Ledger", "Ledger.record!"}


RAILS = {
    "config/routes.rb": """
        Rails.application.routes.draw do
          root "posts#index"
          get "about" => "pages#about"
          concern :flagged do
            resources :flags, only: :create
          end
          resources :posts, only: %i[index show destroy], concerns: :flagged do
            post :publish, on: :member
            collection { get "drafts" }
          end
          namespace :admin do
            resources :posts, only: [:destroy], param: :slug
            resource :session, only: :new
          end
          scope "/v1", module: "api" do
            match "ping", to: "health#ping", via: [:get, :post]
          end
        end
    """,
    "app/controllers/posts_controller.rb": """
        class PostsController < ApplicationController
          before_action :set_post
          def index = Post.where(draft: false).recent.each { |post| post.publish }
          def show = @post.author.greet
          def publish; end
          def set_post
            @post = Post.find(params[:id])
          end
        end
    """,
    "app/controllers/admin/posts_controller.rb": "class Admin::PostsController\n  def destroy; end\nend\n",
    "app/models/post.rb": """
        class Post < ApplicationRecord
          belongs_to :author, class_name: "User"
          scope :recent, -> { order(:id) }
          def publish; end
        end
        class User < ApplicationRecord
          def greet; end
        end
    """,
}


def test_rails_routes_have_their_prefixes_and_actions():
    assert {each.removeprefix("rails ") for each in served(RAILS)} == {
        "GET / PostsController.index",
        "GET /about PagesController.about",
        "GET /posts PostsController.index",
        "GET /posts/:id PostsController.show",
        "DELETE /posts/:id PostsController.destroy",  # which is missing, and is not the one under `Admin`
        "POST /posts/:id/publish PostsController.publish",
        "GET /posts/drafts PostsController.drafts",
        "POST /posts/:post_id/flags FlagsController.create",
        "DELETE /admin/posts/:slug Admin.PostsController.destroy",
        "GET /admin/session/new Admin.SessionsController.new",
        "GET /v1/ping Api.HealthController.ping",
        "POST /v1/ping Api.HealthController.ping",
    }


def test_models_are_followed_through_queries_and_associations():
    found = calls(graph_of(RAILS), "app/controllers/posts_controller.rb")
    assert {each.split(":")[1] for each in found} == {
        "PostsController.set_post",
        *("Post.recent", "Post.publish", "Post.author", "User.greet"),
    }


SINATRA = {
    "app.rb": """
        require "sinatra/base"
        class App < Sinatra::Base
          helpers do
            def greeting = "hello"
          end
          get("/") { greeting }
          namespace "/api" do
            post "/items/:id" do |id|
              id
            end
          end
        end
    """,
    "test/app_test.rb": "class AppTest\n  def test_root\n    get '/'\n  end\nend\n",
}


def test_sinatra_routes_are_definitions_that_call():
    assert served(SINATRA) == {"sinatra GET / App.GET /", "sinatra POST /api/items/:id App.POST /api/items/:id"}
    assert calls(graph_of(SINATRA), "app.rb") == {"App.GET / -> app.rb:App.greeting"}


def test_callers_agree_with_callees():
    assert_callers_agree({**SHOP, **RAILS, **SINATRA})


def test_damaged_source_is_read():
    assert_survives_damage({**SHOP, **RAILS, **SINATRA})


def test_an_include_in_a_block_is_not_the_classs_own():
    def bases(body):
        source = f"module Loud\nend\nclass Bell\n  {body}\nend\n"
        return graph_of({"bell.rb": source}).named("Bell")[0].definition.bases

    assert bases("include Loud") == ("Loud",)
    assert bases("Other = Class.new do\n    include Loud\n  end") == ()
