# a comment
echo a
{ a; b; } >c
[ -f a ] && b
