# Doxygen's input filter. The headers' comments are plain Markdown, without Doxygen commands.
# Line numbers do not change.

# The // comment that starts a header becomes documentation.
1,/^#pragma once/ s,^//( |$),///\1,

# An indented comment line, unless it is a list item, becomes part of a code block. "- (" starts an
# Objective-C method.
s,^( *///)   ([^-]|- \(),\1     \2,

# Outside code blocks and backquotes, "@", "\" and "<" are escaped. Bytes 1 to 3 are their placeholders.
/^ *\/\/\/     /! {
  :escape
  s,(///([^`]|`[^`]*`)*)@,\1\x01,
  s,(///([^`]|`[^`]*`)*)\\,\1\x02,
  s,(///([^`]|`[^`]*`)+)<,\1\x03,
  t escape
  s,\x01,\\@,g
  s,\x02,\\\\,g
  s,\x03,\\<,g
}

1 s,^/// ,/// @file\\ilinebr ,

# Doxygen rejects a template that derives from its own specialisation, so that base is omitted.
s,^(class|struct) (\w+) : (public )?\2<.*> \{,\1 \2 {,
