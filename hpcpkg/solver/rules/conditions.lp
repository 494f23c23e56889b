% Conditions.
%
% Every statement about a graph is a numbered condition C, and holds(C) says that it is true.
% Python (encode/) turns each spec into such a number, and decides all that it can by itself.
% Condition 1 always holds, and 0 never does.

holds(1).

holds(C) :- both(C, A, B), holds(A), holds(B).
holds(C) :- follows(C, A), holds(A).
holds(C) :- negation(C, A), not holds(A).

% A free choice: what a leaf might be, or whether a constraint is switched on.
{ holds(C) } :- maybe(C, A), holds(A).

% Conflicts, and what dependencies, requirements and the request demand.
:- forbidden(A, B), holds(A), holds(B).
:- demanded(A, B), holds(A), not holds(B).

#show holds/1.
