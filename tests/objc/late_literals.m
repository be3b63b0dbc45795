// A program whose string literals are loaded before their class, which its argument has.
#include <dlfcn.h>
#include <graft/objc.h>
#include <objc/objc-arc.h>
#include <string.h>

GRAFT_LATE_CONSTANT_STRINGS;

int main(int count, char** arguments) {
  id literal = objc_retain(@"longer than a tagged pointer");
  if (count != 2 || strcmp(object_getClassName(literal), "NSConstantString") == 0) return 1;
  if (dlopen(arguments[1], RTLD_NOW) == NULL) return 2;
  objc_release(literal);
  return object_getClass(literal) == objc_lookUpClass("NSConstantString") ? 0 : 3;
}
