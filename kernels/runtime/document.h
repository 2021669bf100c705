// Reads selections and traces in a program that has no Python: JSON, and the YAML that people and
// YAML libraries write for such data. Tags, merge keys and texts of several lines are errors.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "kernels/runtime/error.h"

namespace kw {

struct Node {
  enum Kind { kText, kList, kMapping };

  // Null if this is no mapping with that key.
  const Node* Find(std::string_view key) const;

  Kind kind;
  int64_t line, column;
  std::string text = "";
  std::vector<const Node*> keys = {}, items = {};
};

// Everything here throws kw::Error, with the file, line and column.
class Document {
 public:
  Document(std::string name, std::string text);
  // A file with `format_version: 1`.
  explicit Document(const std::string& path);
  Document(const Document&) = delete;

  const Node& root() const { return *root_; }
  const Node& Expect(const Node& node, Node::Kind kind) const;
  const Node& Required(const Node& mapping, std::string_view key, Node::Kind kind) const;
  int64_t Integer(const Node& node) const;

  std::string PlaceOf(const Node& at) const { return Join(name_, ":", at.line, ":", at.column); }
  template <class... Parts>
  [[noreturn]] void Fail(const Node& at, const Parts&... message) const {
    Reject(PlaceOf(at), ": ", message...);
  }

 private:
  char Peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : 0; }
  bool Sees(std::string_view mark) const;
  int64_t Column() const { return at_ - line_start_ + 1; }
  Node Here(Node::Kind kind = Node::kText) const { return {kind, line_, Column()}; }
  // Passes white space and comments. False at the end.
  bool Skip();
  const Node* Block(int64_t least_column, int depth);
  const Node* Flow(bool in_brackets, int depth);
  std::string Anchor();
  std::string Quoted();
  std::string Plain(bool in_brackets);
  void AddKey(Node& mapping, const Node* key);

  const std::string name_, text_;
  size_t at_ = 0, line_start_ = 0;
  int64_t line_ = 1;
  std::deque<Node> nodes_;
  std::map<std::string, const Node*> anchors_;
  const Node* root_;
};

}  // namespace kw
