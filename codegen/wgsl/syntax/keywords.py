"""The words that WGSL keeps for itself.

https://www.w3.org/TR/WGSL/#keyword-summary
"""

_KEYWORDS = """
alias break case const const_assert continue continuing default diagnostic discard else
enable false fn for if let loop override requires return struct switch true var while
"""

_RESERVED = """
NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await
become cast catch class co_await co_return co_yield coherent column_major common compile
compile_fragment concept const_cast consteval constexpr constinit crate debugger
decltype delete demote demote_to_helper do dynamic_cast enum explicit export extends
extern external fallthrough filter final finally friend from fxgroup get goto
groupshared highp impl implements import inline instanceof interface layout lowp macro
macro_rules match mediump meta mod module move mut mutable namespace new nil noexcept
noinline nointerpolation non_coherent noncoherent noperspective null nullptr of operator
package packoffset partition pass patch pixelfragment precise precision premerge priv
protected pub public readonly ref regardless register reinterpret_cast require resource
restrict self set shared sizeof smooth snorm static static_assert static_cast std
subroutine super target template this thread_local throw trait try type typedef typeid
typename typeof union unless unorm unsafe unsized use using varying virtual volatile
wgsl where with writeonly yield
"""

KEYWORDS = frozenset(_KEYWORDS.split())
RESERVED = frozenset(_RESERVED.split())
DECLARING = ("struct", "alias", "const", "override", "var", "fn")

BLANK = "\t-\r \x85\u200e\u200f\u2028\u2029"
"""For use in a regular expression's character class."""
WORD = f"[^\\x00-/:-@[-^`{{-\\x7f{BLANK[3:]}]+"
"""Letters, digits and underscores. Whether it is a name is checked apart."""
