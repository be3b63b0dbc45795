// Another name for <Block.h>, which programs for the GNUstep runtime use.
#pragma once

#include <Block.h>
