#include "kernels/runtime/document.h"

#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>

namespace kw {
namespace {

constexpr int kDeepest = 32;
constexpr size_t kMostBytes = 256 << 20, kMostKeys = 1000;

bool IsOneOf(char letter, const char* letters) { return std::strchr(letters, letter); }  // Or 0.

std::string ContentOf(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (char part[4096]; file.read(part, sizeof part), file.gcount();) {
    text.append(part, file.gcount());
    Require(text.size() <= kMostBytes, path, ": it is larger than ", kMostBytes >> 20, " MiB");
  }
  Require(file.eof(), path, ": cannot read it: ", std::strerror(errno));
  return text;
}

}  // namespace

const Node* Node::Find(std::string_view key) const {
  for (size_t index = 0; index < keys.size(); ++index) {
    if (keys[index]->text == key) return items[index];
  }
  return nullptr;
}

Document::Document(std::string name, std::string text)
    : name_(std::move(name)), text_(std::move(text)) {
  if (text_.find('\0') != text_.npos) Fail(Here(), "it is not UTF-8 text; save it as that");
  if (text_.rfind("\xEF\xBB\xBF", 0) == 0) at_ = line_start_ = 3;
  if (Skip() && Sees("---")) at_ += 3;
  root_ = Block(1, 0);
  if (Skip() && Sees("...")) at_ += 3;
  if (Skip()) Fail(Here(), "this belongs to nothing above it; check the indentation");
}

Document::Document(const std::string& path) : Document(path, ContentOf(path)) {
  const Node& version = Required(root(), "format_version", Node::kText);
  if (Integer(version) != 1) Fail(version, "this release reads format_version 1");
}

const Node& Document::Expect(const Node& node, Node::Kind kind) const {
  constexpr const char* kKinds[] = {"one value", "a list", "a mapping of keys to values"};
  if (node.kind != kind) Fail(node, "expected ", kKinds[kind]);
  return node;
}

const Node& Document::Required(const Node& mapping, std::string_view key, Node::Kind kind) const {
  const Node* const value = Expect(mapping, Node::kMapping).Find(key);
  if (!value) Fail(mapping, "'", key, "' is missing");
  return Expect(*value, kind);
}

int64_t Document::Integer(const Node& node) const {
  const std::string& text = Expect(node, Node::kText).text;
  int64_t value = -1;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), value).ptr;
  if (*end || value < 0 || value > 1LL << 53) {
    Fail(node, "expected a whole number of 0 or more, not '", text, "'");
  }
  return value;
}

bool Document::Sees(std::string_view mark) const {
  return text_.compare(at_, mark.size(), mark) == 0 && IsOneOf(Peek(mark.size()), " \t\r\n");
}

bool Document::Skip() {
  for (bool in_comment = false; Peek(); ++at_) {
    if (Peek() == '\n' || (Peek() == '\r' && Peek(1) != '\n')) {
      in_comment = false, ++line_, line_start_ = at_ + 1;
    } else if (!(in_comment |= Peek() == '#') && !IsOneOf(Peek(), " \t\r")) {
      return true;
    }
  }
  return false;
}

void Document::AddKey(Node& mapping, const Node* key) {
  if (mapping.Find(Expect(*key, Node::kText).text)) Fail(*key, "'", key->text, "' is repeated");
  if (mapping.keys.size() == kMostKeys) Fail(*key, "a mapping may have ", kMostKeys, " keys");
  if (!Skip() || Peek() != ':') Fail(*key, "expected a colon after '", key->text, "'");
  ++at_;
  mapping.keys.push_back(key);
}

const Node* Document::Block(int64_t least_column, int depth) {
  Node& node = nodes_.emplace_back(Here());
  if (depth > kDeepest) Fail(node, "it nests too deeply");
  if (!Skip() || Column() < least_column) return &node;
  if (Peek() == '&') {
    const std::string anchor = Anchor();
    const bool starts_list = Skip() && Sees("-");
    return anchors_[anchor] = Block(least_column - starts_list, depth + 1);
  }
  if (Sees("-")) {
    for (node = Here(Node::kList); Skip() && Column() == node.column && Sees("-");) {
      ++at_;
      node.items.push_back(Block(node.column + 1, depth + 1));
    }
    return &node;
  }
  node = Here(Node::kMapping);
  const Node* key = Flow(false, depth);
  while (Peek() == ' ') ++at_;
  if (!Sees(":")) return key;
  for (;; key = Flow(false, depth)) {
    AddKey(node, key);
    // A list may start in the column of its key.
    const bool starts_list = Skip() && Sees("-");
    node.items.push_back(Block(node.column + !starts_list, depth + 1));
    if (!Skip() || Column() != node.column || Sees("-") || Sees("...")) return &node;
  }
}

const Node* Document::Flow(bool in_brackets, int depth) {
  Skip();
  Node& node = nodes_.emplace_back(Here());
  if (depth > kDeepest) Fail(node, "it nests too deeply");
  if (Peek() == '&') {
    const std::string anchor = Anchor();
    return anchors_[anchor] = Flow(in_brackets, depth + 1);
  }
  if (Peek() == '*') {
    const auto found = anchors_.find(Plain(in_brackets).substr(1));
    if (found == anchors_.end()) Fail(node, "no anchor has this name");
    return found->second;
  }
  if (Peek() != '[' && Peek() != '{') {
    node.text = Peek() == '"' || Peek() == '\'' ? Quoted() : Plain(in_brackets);
    return &node;
  }
  const char close = text_[at_++] == '[' ? ']' : '}';
  node.kind = close == ']' ? Node::kList : Node::kMapping;
  while (Skip() && Peek() != close) {
    if (node.kind == Node::kMapping) AddKey(node, Flow(true, depth + 1));
    node.items.push_back(Flow(true, depth + 1));
    if (!Skip() || Peek() != ',') break;
    ++at_;
  }
  if (Peek() != close) Fail(Here(), "expected a comma, or the ", close, " for line ", node.line);
  ++at_;
  return &node;
}

std::string Document::Anchor() {
  const size_t start = ++at_;
  while (!IsOneOf(Peek(), " \r\n")) ++at_;
  return text_.substr(start, at_ - start);
}

std::string Document::Quoted() {
  const Node start = Here();
  std::string text;
  for (const char quote = text_[at_++]; Peek() != quote; text += text_[at_++]) {
    if (IsOneOf(Peek(), "\r\n")) Fail(start, "this quotation does not end on its line");
    if (quote == '"' && Peek() == '\\' && (Peek(1) == '"' || Peek(1) == '\\')) ++at_;
  }
  return ++at_, text;
}

std::string Document::Plain(bool in_brackets) {
  if (IsOneOf(Peek(), "!|>,]}")) Fail(Here(), "expected a number, a word or a quoted text");
  const size_t start = at_;
  while (!IsOneOf(Peek(), in_brackets ? ",]}\r\n" : "\r\n") && !Sees(":") &&
         !(IsOneOf(Peek(), " \t") && Peek(1) == '#')) {
    ++at_;
  }
  const std::string text = text_.substr(start, at_ - start);
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

}  // namespace kw
