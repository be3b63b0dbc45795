// A plugin for clang-tidy that only saves time. clang-tidy 22 reports nothing in the system
// headers, but still reads and walks every declaration in them, which is over half of its work.
// With this loaded, it walks only the project's top-level declarations and the templates that they
// use.
#include <memory>
#include <string>
#include <vector>

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

/// Runs before any check, since some make a walk of their own as soon as they see the unit.
class Narrow : public clang::ASTConsumer {
 public:
  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    for (clang::Decl* declaration : group) {
      const clang::FunctionDecl* function = declaration->getAsFunction();
      if (function != nullptr && function->isTemplateInstantiation())
        instantiations_.push_back(declaration);
    }
    return true;
  }

  void HandleTranslationUnit(clang::ASTContext& context) override {
    const auto is_own = [&](const clang::Decl* declaration) {
      return !context.getSourceManager().isInSystemHeader(declaration->getLocation());
    };
    std::vector<clang::Decl*> scope = std::move(instantiations_);
    std::erase_if(scope, [&](clang::Decl* instantiation) {
      const clang::FunctionDecl& function = *instantiation->getAsFunction();
      if (!is_own(instantiation)) return function.getPrimaryTemplate() == nullptr;
      // The walk reaches the others from their templates.
      const clang::FunctionDecl* pattern = function.getTemplateInstantiationPattern();
      return pattern == nullptr || !pattern->isFromASTFile();
    });
    // That leaves the precompiled header unread.
    for (clang::Decl* declaration : context.getTranslationUnitDecl()->noload_decls()) {
      if (is_own(declaration)) scope.push_back(declaration);
    }
    context.setTraversalScope(scope);
  }

 private:
  // Checks follow a call into the system's, to see whether it changes a forwarded argument.
  std::vector<clang::Decl*> instantiations_;
};

class NarrowFirst : public clang::PluginASTAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    return std::make_unique<Narrow>();
  }
  bool ParseArgs(const clang::CompilerInstance& /*compiler*/,
                 const std::vector<std::string>& /*arguments*/) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<NarrowFirst> narrowing{"graft", "narrows the walk"};

}  // namespace
