% CPU targets.
%
% A target is its rank, 0 for the best. Each built node has one that all its compilers support.

1 { aims(B, T) : target(T) } 1 :- needs_target(B), holds(B).

holds(C) :- target_test(C, B, T), aims(B, T).

:- compiled_by(O, B, _, Compiler), holds(O), aims(B, T), unsupported(C, Compiler, T), holds(C).

% Nothing links or runs code for a CPU whose instructions its own target lacks.
uses_target(C, B, U) :- uses(C, B, Other), aims(Other, U).
:- uses_target(C, B, U), holds(C), aims(B, T), not target_runs(T, U).

#show aims/2.
