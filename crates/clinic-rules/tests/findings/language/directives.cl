#define EMPTY
#define ONE 1
#define ONE 1
#define ONE 2 //~ warning macro-redefined
#define PAIR(a, b) a + b
constant int too_few = PAIR(1); //~ macro-call
#define GLUE(a, b) a ## b
constant int no_token = GLUE(+, /) 1; //~ macro-call
#define //~ invalid-directive
#define 1 //~ invalid-directive
#define SAME(a, a) //~ invalid-directive
#define QUOTE(a) #b //~ invalid-directive
#define EDGE ## a //~ invalid-directive
#defnie A //~ invalid-directive
#else //~ invalid-directive
#endif //~ invalid-directive
#error stop //~ error-directive
#warning careful //~ warning error-directive
#
#pragma anything at all
#pragma OPENCL EXTENSION cl_unheard_of : enable //~ warning unknown-extension
#if 0
#nonsense, and an apostrophe's harmless
/* #endif
*/
#if 1 / 0
#else
#endif
#elif defined ONE && !defined(TWO) && (ONE << 1) == 4 && -1 < 0 && -1 > 0u && 'a' == 97 && (0 && 1 / 0) == 0 && true
#else
#error wrong branch
#endif
#if 1 / 0 //~ invalid-directive
#endif
#if EMPTY //~ invalid-directive
#endif
#if 1.5 //~ invalid-literal
#endif
#if MISSING(1) //~ invalid-directive
#endif
#if !__has_include("directives.cl") && __has_include(<absent.h>) || !__has_attribute(overloadable)
#error wrong answer
#endif
  /* before */ # /* between */ define SPLIT(a) \
      a
constant int split = SPLIT(1), spli\
ced = 2, whole = spliced;
constant int stray = 1 @ 2; //~ stray-character
constant char curly[] = “text”; //~ stray-character
constant int dash = –1; //~ stray-character
constant int spaced = 1; //~ warning stray-character
constant int größe = 1;
