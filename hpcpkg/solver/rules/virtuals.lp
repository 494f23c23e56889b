% Virtuals.
%
% offer(O, V, N) makes O the condition that N provides the virtual node V. A graph has one V for
% each virtual, but each node has its own for c, cxx and fortran.

{ holds(O) : offer(O, V, _) } 1 :- virtual(V, _), holds(V).
edge(O, V, N) :- offer(O, V, N).
runtime_edge(O, V, N) :- offer(O, V, N).

provider(V, N) :- offer(O, V, N), holds(O).
provided(V) :- provider(V, _).
provided(V) :- may_lack_provider(V, C), holds(C).
:- virtual(V, _), holds(V), not provided(V).

% A package in use that could provide a virtual in use does so, or a program would link two MPIs.
% One that provides something else is exempt: MKL's ScaLAPACK may go with OpenBLAS.
provides_something(N) :- provider(_, N).
:- can_provide(C, V, N), holds(C), exclusive(V, On), holds(On), in_use(V), in_use(N),
   not provides_something(N).

% A node that needs two virtuals which N provides together takes both from N, or neither.
paired(C, N, A, B) :- together(C, N, A, B).
paired(C, N, B, A) :- together(C, N, A, B).
:- paired(C, N, A, B), holds(C), offer(O, V, N), virtual(V, A), holds(O), edge(E, P, V), holds(E),
   edge(F, P, W), virtual(W, B), holds(F), not provider(W, N).
