$ pi --mode rpc --no-approve --extension /ROOT/run/muster.mjs --session /ROOT/run/pi.jsonl
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":0,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:37249/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/run/pi.jsonl","sessionId":"01a2b237-519b-77c4-8bac-8e4c2f1ca2b8","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","message":"Tidy the shop.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"2","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":"","role":"system","timestamp":1798286300043},"type":"message_start"}
< {"message":{"content":"","role":"system","timestamp":1798286300043},"type":"message_end"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798286300041},"type":"message_start"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798286300041},"type":"message_end"}
< {"id":"3e9b37bf-abc0-4ad6-9142-4fa9d310ff94","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"75e975da\"}","type":"extension_ui_request"}
> {"id":"3e9b37bf-abc0-4ad6-9142-4fa9d310ff94","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"7907176f-cf3b-41d3-b214-6416b66e3ae4","message":"muster:{\"kind\":\"response\",\"status\":429,\"retryAfter\":\"7\",\"leaf\":\"75e975da\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"durationMs":159,"errorMessage":"429: {\"code\":\"\",\"message\":\"Slow down\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798286300146,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"message":{"api":"openai-completions","content":[],"durationMs":159,"errorMessage":"429: {\"code\":\"\",\"message\":\"Slow down\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798286300146,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"e39e73f7-fca2-4bce-8662-3071d74d10b7","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"b0b7b1a7\"}","type":"extension_ui_request"}
> {"id":"e39e73f7-fca2-4bce-8662-3071d74d10b7","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[],"durationMs":159,"errorMessage":"429: {\"code\":\"\",\"message\":\"Slow down\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798286300146,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"429: {\"code\":\"\",\"message\":\"Slow down\",\"type\":\"api_error\"}","maxAttempts":3,"type":"auto_retry_start"}
< {"entry":{"id":"951196b7","parentId":"b0b7b1a7","targetId":"b0b7b1a7","timestamp":"2026-12-26T11:58:20.349Z","type":"context_edit"},"type":"entry_appended"}
> {"id":"3","type":"abort_retry"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"3","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
> {"id":"4","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"4","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798286300365},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798286300365},"type":"message_end"}
< {"id":"e16482fd-4502-4487-8711-4be34c9c05bc","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"36b69724\"}","type":"extension_ui_request"}
> {"id":"e16482fd-4502-4487-8711-4be34c9c05bc","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"b7e3c68c-36b3-49a6-813f-a3baff9c4799","message":"muster:{\"kind\":\"response\",\"status\":500,\"leaf\":\"36b69724\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"durationMs":34,"errorMessage":"500: {\"code\":\"\",\"message\":\"Overloaded\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798286300376,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"message":{"api":"openai-completions","content":[],"durationMs":34,"errorMessage":"500: {\"code\":\"\",\"message\":\"Overloaded\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798286300376,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"bca1357a-058b-4511-a2ae-31de70982f7f","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"8d48ea87\"}","type":"extension_ui_request"}
> {"id":"bca1357a-058b-4511-a2ae-31de70982f7f","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[],"durationMs":34,"errorMessage":"500: {\"code\":\"\",\"message\":\"Overloaded\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798286300376,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"500: {\"code\":\"\",\"message\":\"Overloaded\",\"type\":\"api_error\"}","maxAttempts":3,"type":"auto_retry_start"}
< {"entry":{"id":"2391ba84","parentId":"8d48ea87","targetId":"8d48ea87","timestamp":"2026-12-26T11:58:20.419Z","type":"context_edit"},"type":"entry_appended"}
> {"id":"5","type":"abort_retry"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"5","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
> {"id":"6","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"6","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798286300434},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798286300434},"type":"message_end"}
< {"id":"02c2043a-c8a8-4c38-ad6b-bfb431b2cc2e","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"9a2f2032\"}","type":"extension_ui_request"}
> {"id":"02c2043a-c8a8-4c38-ad6b-bfb431b2cc2e","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"339f5b6b-7384-4481-842a-89d33cf60f88","message":"muster:{\"kind\":\"response\",\"status\":401,\"leaf\":\"9a2f2032\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"durationMs":40,"errorMessage":"401: {\"code\":\"\",\"message\":\"Bad key\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798286300443,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"message":{"api":"openai-completions","content":[],"durationMs":40,"errorMessage":"401: {\"code\":\"\",\"message\":\"Bad key\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798286300443,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"fb7d3810-874b-486f-a7dc-88fefd3d97f6","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"12419444\"}","type":"extension_ui_request"}
> {"id":"fb7d3810-874b-486f-a7dc-88fefd3d97f6","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[],"durationMs":40,"errorMessage":"401: {\"code\":\"\",\"message\":\"Bad key\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798286300443,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"401: {\"code\":\"\",\"message\":\"Bad key\",\"type\":\"api_error\"}","maxAttempts":3,"type":"auto_retry_start"}
< {"entry":{"id":"51ba3bc5","parentId":"12419444","targetId":"12419444","timestamp":"2026-12-26T11:58:20.493Z","type":"context_edit"},"type":"entry_appended"}
> {"id":"7","type":"abort_retry"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"7","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
> {"id":"8","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"8","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798286300502},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798286300502},"type":"message_end"}
< {"id":"9a127b92-1f4b-44f7-8212-d37e2a80bf5a","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"e08a34a4\"}","type":"extension_ui_request"}
> {"id":"9a127b92-1f4b-44f7-8212-d37e2a80bf5a","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"0412a590-50ab-473e-991c-7f0d5d5a355d","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"e08a34a4\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798286300507,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Half","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
< {"message":{"api":"openai-completions","content":[{"text":"Half","type":"text"}],"durationMs":68,"errorMessage":"terminated: other side closed (UND_ERR_SOCKET)","model":"big","provider":"mock","responseId":"KOKAS5PB5X6A","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798286300507,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"a27ee6b3-f75e-49da-9249-c71429922b17","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"8dc94297\"}","type":"extension_ui_request"}
> {"id":"a27ee6b3-f75e-49da-9249-c71429922b17","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"Half","type":"text"}],"durationMs":68,"errorMessage":"terminated: other side closed (UND_ERR_SOCKET)","model":"big","provider":"mock","responseId":"KOKAS5PB5X6A","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798286300507,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"terminated: other side closed (UND_ERR_SOCKET)","maxAttempts":3,"type":"auto_retry_start"}
< {"entry":{"id":"06817aee","parentId":"8dc94297","targetId":"8dc94297","timestamp":"2026-12-26T11:58:20.585Z","type":"context_edit"},"type":"entry_appended"}
> {"id":"9","type":"abort_retry"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"9","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
> {"id":"10","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"10","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798286300597},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798286300597},"type":"message_end"}
< {"id":"bbf89c05-395f-4a63-ba96-9e220fa072da","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"20310fb1\"}","type":"extension_ui_request"}
> {"id":"bbf89c05-395f-4a63-ba96-9e220fa072da","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"eec5b48f-fda7-4ff8-8ba4-0581b99d3cc2","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"20310fb1\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798286300618,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"And so on","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"content":"And so on","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"message":{"api":"openai-completions","content":[{"text":"And so on","type":"text"}],"durationMs":29,"model":"big","provider":"mock","rawStopReason":"length","responseId":"3EGXXRLW4QOJ","role":"assistant","stopReason":"length","thinkingLevel":"medium","timestamp":1798286300618,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"type":"message_end"}
< {"id":"89c30a13-829a-4aad-ae22-6376aab848a3","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"3a681673\"}","type":"extension_ui_request"}
> {"id":"89c30a13-829a-4aad-ae22-6376aab848a3","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"And so on","type":"text"}],"durationMs":29,"model":"big","provider":"mock","rawStopReason":"length","responseId":"3EGXXRLW4QOJ","role":"assistant","stopReason":"length","thinkingLevel":"medium","timestamp":1798286300618,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"entry":{"id":"80a8bc5a","parentId":"3a681673","targetId":"3a681673","timestamp":"2026-12-26T11:58:20.661Z","type":"context_edit"},"type":"entry_appended"}
< {"aborted":false,"type":"agent_settled"}
