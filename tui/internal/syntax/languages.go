package syntax

const constants = "true false nil null True False None NULL nullptr undefined iota"

var (
	slashes      = region{open: "//", kind: Comment}
	slashStar    = region{open: "/*", close: "*/", kind: Comment, long: true}
	hash         = region{open: "#", kind: Comment}
	hashApart    = region{open: "#", kind: Comment, apart: true}
	dashes       = region{open: "--", kind: Comment}
	double       = region{open: `"`, close: `"`, kind: String}
	single       = region{open: "'", close: "'", kind: String}
	singleApart  = region{open: "'", close: "'", kind: String, apart: true, raw: true}
	character    = region{open: "'", close: "'", kind: String, char: true}
	tripleDouble = region{open: `"""`, close: `"""`, kind: String, long: true}
	tripleSingle = region{open: "'''", close: "'''", kind: String, long: true}
	markupNote   = region{open: "<!--", close: "-->", kind: Comment, long: true}
)

const (
	cWords = "auto bool break case char const continue default define do double else endif enum extern float for goto if ifdef ifndef " +
		"include inline int long pragma return short signed sizeof static struct switch typedef union unsigned void volatile while"
	javaWords = "abstract boolean break byte case catch char class const continue default do double else enum extends final finally float for " +
		"if implements import instanceof int interface long new package private protected public record return short static super switch " +
		"this throw throws try var void volatile while"
)

// languages is plain data, which the linker lays out. To add one, add a row.
var languages = []Language{
	{
		names:   "go golang",
		regions: []region{slashes, slashStar, double, character, {open: "`", close: "`", kind: String, long: true, raw: true}},
		keywords: "any bool break byte case chan const continue default defer else error fallthrough float32 float64 for func go goto if import " +
			"int int8 int16 int32 int64 interface map package range return rune select string struct switch type uint uint8 uint16 uint32 uint64 var",
	},
	{
		names:   "js jsx mjs cjs ts tsx mts cts javascript typescript vue svelte",
		regions: []region{slashes, slashStar, double, single, {open: "`", close: "`", kind: String, long: true}},
		keywords: "abstract any as async await boolean break case catch class const continue declare default delete do else enum export extends " +
			"finally for from function if implements import in instanceof interface keyof let namespace never new number of private protected " +
			"public readonly return static string super switch this throw try type typeof unknown var void while yield",
	},
	{
		names:   "py pyi python python3 bzl",
		regions: []region{hash, tripleDouble, tripleSingle, double, single},
		keywords: "and as assert async await break case class continue def del elif else except finally for from global if import in is lambda " +
			"match nonlocal not or pass raise return self try while with yield",
	},
	{
		names:   "rs rust",
		regions: []region{slashes, slashStar, double, character},
		keywords: "Self as async await bool break char const continue crate dyn else enum extern f32 f64 fn for i8 i16 i32 i64 if impl in isize let " +
			"loop match mod move mut pub ref return self static str struct super trait type u8 u16 u32 u64 unsafe use usize where while",
	},
	{
		names:   "c h cc cpp cxx hh hpp c++ m mm cu",
		regions: []region{slashes, slashStar, double, character},
		keywords: cWords + " catch class constexpr delete explicit friend namespace new noexcept operator override private protected public " +
			"template this throw try typename using virtual",
	},
	{names: "java groovy gradle", regions: []region{slashes, slashStar, tripleDouble, double, single}, keywords: javaWords + " def synchronized"},
	{
		names: "cs csharp c# dart", regions: []region{slashes, slashStar, tripleDouble, double, single},
		keywords: javaWords + " as async await base bool foreach in internal is namespace out override readonly ref sealed string struct using virtual yield",
	},
	{
		names: "kt kts kotlin scala", regions: []region{slashes, slashStar, tripleDouble, double, character},
		keywords: javaWords + " as companion def fun given implicit in is lazy match object override sealed suspend trait val when with yield",
	},
	{
		names: "swift", regions: []region{slashes, slashStar, tripleDouble, double},
		keywords: "as async await break case catch class continue default defer do else enum extension for func guard if import in init is let " +
			"override private protocol public return self some static struct switch throw throws try var where while",
	},
	{
		names: "zig", regions: []region{slashes, double, character},
		keywords: "and break catch comptime const continue defer else enum errdefer error fn for if or orelse pub return struct switch test try union var while",
	},
	{
		names: "php", regions: []region{slashes, slashStar, hashApart, double, single},
		keywords: javaWords + " as echo elseif fn foreach function match namespace readonly require trait use yield",
	},
	{
		names: "rb ruby rake gemfile rakefile", regions: []region{hash, double, single},
		keywords: "and begin break case class def do else elsif end ensure for if in module next not or raise require rescue return self super " +
			"then unless until when while yield",
	},
	{
		names: "ex exs elixir", regions: []region{hash, tripleDouble, double, single},
		keywords: "after alias and case catch cond def defmacro defmodule defp defstruct do else end fn for if import in not or receive rescue try unless use when with",
	},
	{
		names: "lua",
		regions: []region{
			{open: "--[[", close: "]]", kind: Comment, long: true}, dashes, double, single, {open: "[[", close: "]]", kind: String, long: true, raw: true},
		},
		keywords: "and break do else elseif end for function goto if in local not or repeat return then until while",
	},
	{
		names: "hs haskell elm", regions: []region{dashes, {open: "{-", close: "-}", kind: Comment, long: true}, double, character},
		keywords: "case class data deriving do else if import in instance let module newtype of then type where",
	},
	{
		names: "sh bash zsh shell makefile make mk .bashrc .zshrc", regions: []region{hashApart, double, singleApart},
		keywords: "case do done elif else esac exit export fi for function if in local readonly return set then until while",
	},
	{
		names: "dockerfile containerfile", regions: []region{hashApart, double, singleApart},
		keywords: "ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM HEALTHCHECK LABEL RUN SHELL USER VOLUME WORKDIR",
	},
	{
		names: "sql", regions: []region{dashes, slashStar, double, {open: "'", close: "'", kind: String, raw: true}}, anyCase: true,
		keywords: "add all alter and as asc begin between by case column commit constraint create default delete desc distinct drop else end exists " +
			"foreign from group having if in index inner insert into is join key left like limit not on or order primary references " +
			"returning select set table then union unique update values view when where with",
	},
	{
		names: "proto protobuf", regions: []region{slashes, slashStar, double},
		keywords: "enum import map message oneof option optional package repeated reserved returns rpc service stream syntax",
	},
	{
		names: "tf hcl terraform", regions: []region{hash, slashes, slashStar, double}, keys: true,
		keywords: "data for if in locals module output provider resource terraform variable",
	},
	{names: "json jsonc jsonl json5", regions: []region{slashes, slashStar, double}, keys: true},
	{names: "yaml yml ini cfg conf env properties", regions: []region{hashApart, double, singleApart}, keys: true},
	{names: "toml", regions: []region{hash, tripleDouble, tripleSingle, double, singleApart}, keys: true},
	{names: "css scss less", regions: []region{slashStar, double, single}, keys: true, keywords: "important import keyframes media"},
	{names: "html htm xml svg", regions: []region{markupNote, double}, keys: true, tags: true},
}
