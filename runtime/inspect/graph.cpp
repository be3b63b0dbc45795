// Each side of a class is one node: a table with its method lists in search order. Nodes have
// numbers for identifiers, so users' names appear in labels only, and only through `as_text`.
#include "runtime/inspect/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <graft/runtime.hpp>

#include "runtime/inspect/overridden.hpp"
#include "runtime/registry/names.hpp"
#include "runtime/support/errors.hpp"

namespace graft {
namespace detail {
namespace {

/// Text for an HTML-like label. Graphviz reads entities there, and also backslashes, as in `\N`. It
/// refuses a file with invalid UTF-8 or a very long run of text, so the former is shown as `quoted`
/// escapes it, and the latter is broken into lines.
std::string as_text(std::string_view name) {
  constexpr std::size_t line_length = 100;
  std::string text;
  std::size_t length = 0;
  for (const char byte : printable(name)) {
    const bool starts_letter = (static_cast<unsigned char>(byte) & 0xc0U) != 0x80U;
    if (starts_letter && length++ == line_length) {
      text += "<br/>";
      length = 1;
    }
    switch (byte) {
      case '\\':
        text += "\\\\";
        break;
      case '&':
        text += "&amp;";
        break;
      case '<':
        text += "&lt;";
        break;
      case '>':
        text += "&gt;";
        break;
      case '"':
        text += "&quot;";
        break;
      default:
        text += byte;
    }
  }
  return text;
}

std::string small(std::string_view markup, std::string_view color = "#555555") {
  return fmt::format(R"(<font point-size="10" color="{}">{}</font>)", color, markup);
}

std::string parts_left_out(Inheritance inheritance) {
  std::string parts;
  const auto add = [&](bool is_on, std::string_view part) {
    if (!is_on) parts += fmt::format("<br/>without {}", part);
  };
  add(inheritance.categories, "categories");
  add(inheritance.protocol_classes, "protocol classes");
  add(inheritance.protocol_categories, "protocol categories");
  add(inheritance.superclass, "superclass");
  return parts;
}

/// Calls `visit(parent, list)` for the superclass, with no list, and for each adoption.
template <class Visit>
void for_each_parent(const Shape& shape, Visit visit) {
  if (shape.superclass != nullptr) visit(*shape.superclass, nullptr);
  for (const MethodList* list : shape.lists()) {
    for (const Adoption& adoption : list->adoptions()) visit(*adoption.protocol, list);
  }
}

class Drawing {
 public:
  Drawing(const Census& census, std::size_t number)
      : census_(census),
        number_(number),
        overridden_(find_overridden(census.classes, census.view)) {
    for (const ClassPair* pair : census.classes) indices_.emplace(pair, indices_.size());
  }

  std::string run() && {
    for (ClassPair* pair : census_.classes) {
      const ClassNode& instance = pair->node(Side::instance);
      const ClassNode& meta = pair->node(Side::meta);
      draw_node(instance);
      draw_node(meta);
      write("  {{ rank=same; {} -> {} [style=dotted, arrowhead=vee]; }}\n", id(instance), id(meta));
    }
    for (ClassPair* pair : census_.classes) {
      draw_edges(pair->node(Side::instance));
      draw_edges(pair->node(Side::meta));
    }
    return std::move(text_);
  }

 private:
  template <class... Args>
  void write(fmt::format_string<Args...> format, Args&&... args) {
    text_ += fmt::format(format, std::forward<Args>(args)...);
  }

  [[nodiscard]] std::string id(const ClassNode& node) const {
    return fmt::format("r{}_{}{}", number_, node.side == Side::meta ? "meta" : "class",
                       indices_.at(node.pair));
  }

  void draw_node(const ClassNode& node) {
    const Shape& shape = node.shape_in(census_.view);
    const ClassPair& pair = *node.pair;
    const bool is_meta = node.side == Side::meta;
    const char* color = pair.is_protocol ? "#cdebd0" : "#cfe0f7";
    const std::string kind =
        is_meta ? "metaclass"
                : fmt::format("{}, state {}{}", pair.kind(), as_text(pair.state.name()),
                              parts_left_out(shape.inheritance));
    write(R"(  {} [label=<<table border="1" cellborder="0" cellspacing="0" cellpadding="3")"
          " color=\"{}\">\n"
          "    <tr><td colspan=\"2\" bgcolor=\"{}\"><b>{}</b><br/>{}</td></tr>\n",
          id(node), is_meta ? "#999999" : "#333333", is_meta ? "#d6d6d6" : color,
          as_text(pair.name()), small(kind));
    for (const MethodList* list : shape.lists()) draw_list(*list);
    write("  </table>>];\n");
  }

  void draw_list(const MethodList& list) {
    write("    <tr><td colspan=\"2\" align=\"left\" bgcolor=\"{}\">{}</td></tr>\n",
          list.is_category ? "#fdeec5" : "#ededed",
          small(fmt::format("{} from <b>{}</b>", list.is_category ? "category" : "own list",
                            as_text(list.owner->name)),
                "#222222"));
    for (const Role role : {Role::method, Role::requirement}) {
      for (const Method* method : sorted_by_selector(list, role)) draw_method(list, *method);
    }
  }

  void draw_method(const MethodList& list, const Method& method) {
    std::string name =
        (list.holder->side == Side::meta ? "+ " : "- ") + as_text(method.key->name());
    std::string note = small(as_text(method.key->signature()));
    const auto add_note = [&note](std::string_view markup) {
      note += "<br/>" + small(markup, "#b3261e");
    };
    if (method.flags.role == Role::requirement) {
      name = fmt::format("<i>{}</i>", name);
      note += "<br/>" + small("required");
    } else if (const auto found = overridden_.find(&method); found != overridden_.end()) {
      const Overriders& above = found->second;
      if (above.category != nullptr) {
        name = fmt::format("<s>{}</s>", name);
        add_note("overridden by " + as_text(above.category->owner->name));
      }
      if (above.heir != nullptr) {
        add_note(fmt::format("overridden in {}{}", as_text(above.heir->holder->pair->name()),
                             above.has_more_heirs ? " and others" : ""));
      }
    }
    write(
        "    <tr><td align=\"left\" balign=\"left\" valign=\"top\">{}</td>"
        "<td align=\"left\" balign=\"left\">{}</td></tr>\n",
        name, note);
  }

  void draw_edges(const ClassNode& node) {
    const Shape& shape = node.shape_in(census_.view);
    const bool is_meta = node.side == Side::meta;
    for_each_parent(shape, [&](const ClassNode& parent, const MethodList* list) {
      // A metaclass's adoptions repeat its class's, and a root's has an arrow to it already.
      if (is_meta && (list != nullptr || parent.side != node.side)) return;
      write("  {} -> {} [", id(node), id(parent));
      if (list == nullptr) {
        write("color=\"{}\"];\n", is_meta ? "#999999" : "#333333");
        return;
      }
      write("style=dashed, color=\"#2e7d32\"");
      if (list->is_category)
        write(", label=<{}>", small(" adopted by " + as_text(list->owner->name), "#2e7d32"));
      write("];\n");
    });
  }

  const Census& census_;
  std::size_t number_;
  Overridden overridden_;
  std::unordered_map<const ClassPair*, std::size_t> indices_;
  std::string text_;
};

using Links = std::unordered_map<const ClassPair*, std::vector<const ClassPair*>>;
using ClassSet = std::unordered_set<const ClassPair*>;

void add_reachable(ClassSet& classes, Links& links) {
  std::vector<const ClassPair*> open{classes.begin(), classes.end()};
  while (!open.empty()) {
    const auto& linked = links[open.back()];
    open.pop_back();
    for (const ClassPair* other : linked) {
      if (classes.insert(other).second) open.push_back(other);
    }
  }
}

void narrow(Census& census, std::string_view around) {
  const auto center = std::ranges::find(census.classes, around, &Class::name);
  if (center == census.classes.end()) {
    throw error(ErrorCode::unknown_class,
                "there is no class or protocol {} to draw around; graft::inspect lists them",
                quoted(checked_name("class", around)));
  }
  Links parents;
  Links heirs;
  for (ClassPair* pair : census.classes) {
    for_each_parent(pair->node(Side::instance).shape_in(census.view),
                    [&](const ClassNode& parent, const MethodList* /*list*/) {
                      parents[pair].push_back(parent.pair);
                      heirs[parent.pair].push_back(pair);
                    });
  }
  ClassSet kept{*center};
  add_reachable(kept, heirs);
  add_reachable(kept, parents);
  std::erase_if(census.classes, [&](const ClassPair* pair) { return !kept.contains(pair); });
}

}  // namespace

std::string draw(const Census& census, std::size_t number) { return Drawing{census, number}.run(); }

std::string as_digraph(std::string_view statements) {
  return fmt::format(R"(digraph graft {{
  graph [rankdir=BT, newrank=true, nodesep=0.35, ranksep=0.55, fontname="Helvetica"];
  node [shape=plain, fontname="Helvetica", fontsize=12];
  edge [arrowhead=empty, color="#777777", fontname="Helvetica"];
{}}}
)",
                     statements);
}

}  // namespace detail

std::string graph(const Runtime& runtime, std::string_view around) {
  const concurrent::Guard guard;
  detail::Census census = detail::take_census(detail::registry_of(runtime), guard);
  if (!around.empty()) detail::narrow(census, around);
  return detail::as_digraph(detail::draw(census, 1));
}

}  // namespace graft
