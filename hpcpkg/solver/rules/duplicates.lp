% Tools that appear twice.
%
% twin(First, Second, On) gives a tool a second node. On switches the constraints on it.

:- twin(First, Second, _), holds(Second), not holds(First).

% The roots link and run only first nodes, so they hold one node of each package.
:- twin(_, Second, On), holds(On), in_use(Second).

% No other node links or runs both either. Python leaves this out while the second is a leaf.
sought(First) :- distinct(First, _, _).
sought(Second) :- distinct(_, Second, _).
:- distinct(First, Second, On), holds(On), reaches(P, First), reaches(P, Second).
:- distinct(First, Second, On), holds(On), reaches(First, Second).
:- distinct(First, Second, On), holds(On), reaches(Second, First).

% A node and the extensions that it depends on agree on what they extend: one python for a
% package and for the setuptools that builds it.
rival(First, Second) :- twin(First, Second, _).
rival(Second, First) :- twin(First, Second, _).
needs_host(P, Host) :- edge(E, P, N), holds(E), extends(X, N, Host), holds(X).
:- needs_host(P, Host), rival(Host, Other), edge(E, P, Other), holds(E).
