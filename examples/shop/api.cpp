#include "api.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "shop.hpp"

namespace shop {
namespace {

using Json = nlohmann::ordered_json;

struct Product {
  std::string_view name;
  long cents;
};

constexpr std::array<Product, 4> catalogue{
    {{"tea", 900}, {"mug", 1200}, {"honey", 650}, {"kettle", 4500}}};
constexpr long max_quantity = 1000;

struct BadCart : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::string product_names() {
  std::array<std::string_view, catalogue.size()> names;
  std::ranges::transform(catalogue, names.begin(), &Product::name);
  return fmt::to_string(fmt::join(names, ", "));
}

Item parse_item(const std::string& name, const Json& quantity) {
  const auto* product = std::ranges::find(catalogue, name, &Product::name);
  if (product == catalogue.end()) {
    throw BadCart{fmt::format("the shop has no {:?}; it has {}", name, product_names())};
  }
  if (!quantity.is_number_integer() || quantity < 1 || quantity > max_quantity) {
    throw BadCart{
        fmt::format("the quantity of {} must be a whole number from 1 to {}", name, max_quantity)};
  }
  return {name, quantity.get<long>(), product->cents};
}

std::vector<Item> parse_cart(std::string_view body) {
  // A cart is flat, so the parser drops deeper values: copying them would recurse once per level.
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth <= 1; };
  const Json cart = Json::parse(body, is_shallow, /*allow_exceptions=*/false);
  if (!cart.is_object() || cart.empty()) {
    throw BadCart{R"(the body must be a JSON object of items and quantities, like {"tea": 2})"};
  }
  std::vector<Item> items;
  for (const auto& entry : cart.items()) items.push_back(parse_item(entry.key(), entry.value()));
  return items;
}

std::string to_json(const Quote& answer) {
  Json lines = Json::array();
  for (const Line& line : answer.receipt) lines.push_back(Json::array({line.label, line.cents}));
  return Json{{"total", answer.total}, {"receipt", std::move(lines)}}.dump();
}

}  // namespace

Response answer(const graft::Runtime& runtime, Audit& audit, const Request& request) {
  if (request.target != "/quote") return text_response(404, "no such path; POST a cart to /quote");
  if (request.method != "POST") {
    Response refusal = text_response(405, "/quote takes only POST");
    refusal.allow = "POST";
    return refusal;
  }
  try {
    const Quote priced = quote(runtime, parse_cart(request.body));
    audit.check(priced);
    return {.status = 200, .content_type = "application/json", .body = to_json(priced) + '\n'};
  } catch (const BadCart& error) {
    return text_response(400, error.what());
  }
}

}  // namespace shop
