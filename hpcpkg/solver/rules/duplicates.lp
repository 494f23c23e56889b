% Tools that appear twice.
%
% second_node(First, Second, On) gives a tool a second node. On switches the constraints on it.

:- second_node(First, Second, _), holds(Second), not holds(First).

% The roots link and run only first nodes, so they hold one node of each package.
:- second_node(_, Second, On), holds(On), in_use(Second).

% Nor does any other node link or run both. Python leaves this out while the second is a leaf.
path_end(First) :- distinct(First, _, _).
path_end(Second) :- distinct(_, Second, _).
:- distinct(First, Second, On), holds(On), reaches(P, First), reaches(P, Second).
:- distinct(First, Second, On), holds(On), reaches(First, Second).
:- distinct(First, Second, On), holds(On), reaches(Second, First).

% stands_alone(C, N) says that the reused compiler N keeps its libraries out of the graph's nodes.
% Then no package may link or run it, directly or through a virtual.
:- stands_alone(C, N), holds(C), runs(P, N), not virtual(P, _).
:- stands_alone(C, N), holds(C), runs(V, N), virtual(V, _), runs(_, V).

% A node and the extensions that it depends on agree on what they extend: one python for a
% package and for the setuptools that builds it.
other_node(First, Second) :- second_node(First, Second, _).
other_node(Second, First) :- second_node(First, Second, _).
needs_extendee(P, Extendee) :- edge(E, P, N), holds(E), extends(X, N, Extendee), holds(X).
:- needs_extendee(P, Extendee), other_node(Extendee, Other), edge(E, P, Other), holds(E).
