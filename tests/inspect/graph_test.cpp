// Graphs are checked as Graphviz draws them, so these tests need its `dot`.
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "tests/inspect/shop.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/process.hpp"
#include "tests/support/program.hpp"

namespace graft::test {
namespace {

using Texts = std::vector<std::string>;
using testing::Contains;
using testing::IsSupersetOf;
using testing::Not;

std::string without_entities(std::string_view markup) {
  const std::map<std::string_view, char> entities{{"&amp;", '&'},  {"&lt;", '<'},   {"&gt;", '>'},
                                                  {"&quot;", '"'}, {"&#39;", '\''}, {"&#45;", '-'}};
  std::string text;
  while (!markup.empty()) {
    const std::size_t length = markup[0] == '&' ? markup.find(';') + 1 : 1;
    text += length == 1 ? markup[0] : entities.at(markup.substr(0, length));
    markup.remove_prefix(length);
  }
  return text;
}

struct Picture {
  Texts texts;  // In the order in which they are drawn.
  Texts struck_through;
  int edges = 0;
};

class Graph : public testing::Test {
 public:
  ~Graph() override { std::remove(path.c_str()); }

  /// What `dot` makes of the file. A warning of its is a failure.
  [[nodiscard]] Picture render() const {
    const Ended dot = Process{{"dot", "-Tsvg", path}, "."}.wait();
    EXPECT_TRUE(dot.status == 0 && !dot.err.contains("Warning")) << dot;
    Picture picture;
    std::istringstream svg{dot.out};
    for (std::string line; std::getline(svg, line);) {
      if (line.contains(R"(class="edge")")) ++picture.edges;
      if (!line.starts_with("<text")) continue;
      const std::size_t start = line.find('>') + 1;
      picture.texts.push_back(without_entities(line.substr(start, line.rfind("</text>") - start)));
      if (line.find("line-through") < start) picture.struck_through.push_back(picture.texts.back());
    }
    return picture;
  }

  [[nodiscard]] Picture render(const std::string& dot) const {
    std::ofstream{path} << dot;
    return render();
  }

  [[nodiscard]] Texts texts_at_exit(const Work& work) const {
    in_fresh_process_with("GRAFT_GRAPH", path.c_str(), work);
    return render().texts;
  }

  const std::string path = testing::TempDir() + "graft-graph-" + std::to_string(getpid()) + ".dot";
};

void define(Runtime& runtime, const std::string& name, std::string_view superclass = {}) {
  Patch patch{"patch of " + name};
  patch.define(name, superclass);
  runtime.apply(std::move(patch));
}

Texts marks_in(Texts texts) {
  std::erase_if(texts, [](const std::string& text) { return !text.starts_with("overridden"); });
  return texts;
}

TEST_F(Graph, ShowsClassesMetaclassesProtocolsAndListsWithOwners) {
  Runtime runtime;
  apply_shop(runtime);
  const Picture picture = render(graph(runtime));
  EXPECT_THAT(picture.texts,
              IsSupersetOf({"Cart", "class, state Cart", "metaclass", "Taxed",
                            "protocol, state graft::Object", "category from ", "sale", "shop",
                            "- total", "+ capacity", "long ()", "required", " adopted by audit"}));
  EXPECT_EQ(picture.edges, 6 + (2 * 2) + 3);  // To metaclasses, superclasses and protocols.
  EXPECT_EQ(picture.struck_through, Texts{"- total"});
  EXPECT_THAT(marks_in(picture.texts),
              testing::UnorderedElementsAre("overridden by sale", "overridden in GiftCart",
                                            "overridden in GiftCart"));
}

TEST_F(Graph, MarksFollowTheSearch) {
  Runtime runtime;
  Patch patch{"base"};
  patch.define<Cart>("Root").method(id, zero).method(total, [](Cart&) { return 1L; });
  patch.define<Cart>("Meta", "Root").class_override(id, [](Class&) { return 1L; });
  patch.define<Cart>("Apart", "Root").class_method(total, [](Class&) { return 1L; });
  patch.define<Cart>("Cut", "Root").inherit({.superclass = false}).method(total, zero);
  patch.define<Cart>("Left", "Root").method(tax, zero);
  patch.define<Cart>("Right", "Root").method(tax, zero);
  patch.define<Cart>("Right1", "Right").override(tax, zero);
  patch.define<Cart>("Right2", "Right").override(tax, zero);
  runtime.apply(std::move(patch));
  const Picture picture = render(graph(runtime));
  EXPECT_THAT(
      marks_in(picture.texts),
      testing::UnorderedElementsAre("overridden in Meta", "overridden in Right1 and others"));
  EXPECT_THAT(picture.texts, Contains("without superclass"));
}

TEST_F(Graph, AroundOneClassLeavesOutTheUnrelated) {
  Runtime runtime;
  apply_shop(runtime);
  define(runtime, "Sibling", "Model");
  for (const char* center : {"Cart", "Priced"}) {
    const Texts texts = render(graph(runtime, center)).texts;
    EXPECT_THAT(texts, IsSupersetOf({"Cart", "GiftCart", "Model", "Taxed", "Priced", "Audited"}));
    EXPECT_THAT(texts, Not(Contains("Sibling")));
  }
  EXPECT_ERROR(graph(runtime, "Kart"), unknown_class, "Kart");
}

TEST_F(Graph, NamesStayText) {
  const Texts names{R"(say "hi")",     R"(a\N\G\n\l\\b\)", "<b>bold</b>",      "&amp; &lt; &#65; &",
                    "Größe 日本語 😀", "]]> --> <!--",     "x>]; y [label=<z", "{a|b} it's"};
  Runtime runtime;
  for (const std::string& name : names) {
    Patch patch{name};
    patch.define(name).method(Selector<long()>{name}, zero);
    runtime.apply(std::move(patch));
  }
  const Texts texts = render(graph(runtime)).texts;
  for (const std::string& name : names) {
    EXPECT_EQ(std::ranges::count(texts, name), 4) << name;  // A title and an owner on each side.
    EXPECT_THAT(texts, Contains("- " + name));
  }
}

TEST_F(Graph, InvalidBytesAreEscapedAndTheLongestNameIsWrapped) {
  Runtime runtime;
  define(runtime, "bad\xff");
  define(runtime, "cut\xe6\x97");
  define(runtime, "\xed\xa0\x80 \xef\xbf\xbf");
  Patch patch{"long"};
  patch.define(std::string(4096, '"'));
  runtime.apply(std::move(patch));
  const Texts texts = render(graph(runtime)).texts;
  EXPECT_THAT(texts, IsSupersetOf({R"(bad\xff)", R"(cut\xe6\x97)"}));
  EXPECT_EQ(std::ranges::count(texts, std::string(100, '"')), 2 * 40);
}

TEST_F(Graph, AnEmptyRuntimeGivesAnEmptyPicture) {
  EXPECT_EQ(render(graph(Runtime{})).texts, Texts{});
}

TEST_F(Graph, TheFileShowsARuntimeThatWasDestroyedBeforeExit) {
  const Texts texts = texts_at_exit([] {
    Runtime runtime;
    apply_shop(runtime);
  });
  EXPECT_THAT(texts, IsSupersetOf({"Cart", "overridden by sale"}));
}

TEST_F(Graph, TheFileShowsEveryRuntime) {
  const Texts texts = texts_at_exit([] {
    static Runtime lasting;
    Runtime local;
    define(local, "Twin");
    define(lasting, "Twin");
    define(lasting, "Lasting");
  });
  EXPECT_THAT(texts, IsSupersetOf({"runtime 1", "runtime 2", "Lasting"}));
  EXPECT_EQ(std::ranges::count(texts, "Twin"), 4);
}

TEST_F(Graph, TheFileKeepsTheLastHundredDestroyedRuntimes) {
  const Texts texts = texts_at_exit([] {
    for (int count = 0; count < 103; ++count) {
      Runtime runtime;
      define(runtime, "Brief");
    }
  });
  EXPECT_THAT(texts, IsSupersetOf({"runtime 4", "runtime 103", "earlier runtimes left out: 3"}));
  EXPECT_THAT(texts, Not(Contains("runtime 3")));
}

// NOLINTBEGIN(concurrency-mt-unsafe): `exit` is under test, and no thread sets the environment.
TEST_F(Graph, AForkedChildLeavesTheFileAlone) {
  const Texts texts = texts_at_exit([] {
    Runtime runtime;
    define(runtime, "Parent");
    in_forked_child([] { std::exit(0); });
    EXPECT_NE(access(std::getenv("GRAFT_GRAPH"), F_OK), 0);
  });
  EXPECT_THAT(texts, Contains("Parent"));
}
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(Graph, AnUnwritablePathGivesAWarning) {
  in_fresh_process_with(
      "GRAFT_GRAPH", (path + "/missing/graph.dot").c_str(), [] { const Runtime runtime; },
      "graft: warning: cannot write the graph to \".*/missing/graph.dot\": No such file");
}

}  // namespace
}  // namespace graft::test
