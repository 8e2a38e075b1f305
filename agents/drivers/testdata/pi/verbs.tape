$ pi --mode rpc --no-approve --extension /ROOT/run/muster.mjs --session /ROOT/run/pi.jsonl
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":0,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:43765/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/run/pi.jsonl","sessionId":"01a2b237-5397-7152-b053-918335cf83d9","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","message":"Tidy the shop.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"2","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":"","role":"system","timestamp":1798286300573},"type":"message_start"}
< {"message":{"content":"","role":"system","timestamp":1798286300573},"type":"message_end"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798286300567},"type":"message_start"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798286300567},"type":"message_end"}
< {"id":"bfbabdc2-ce63-4a9b-8b11-1994bc1038be","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"926219e3\"}","type":"extension_ui_request"}
> {"id":"bfbabdc2-ce63-4a9b-8b11-1994bc1038be","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"53cf7908-b519-4e05-a834-2ca43f0bee5f","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"926219e3\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798286300681,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Half","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
> {"id":"3","type":"clear_queue"}
> {"id":"4","type":"abort"}
< {"followUp":[],"steering":[],"type":"queue_update"}
< {"command":"clear_queue","data":{"followUp":[],"steering":[]},"id":"3","success":true,"type":"response"}
< {"assistantMessageEvent":{"content":"Half","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
< {"message":{"api":"openai-completions","content":[{"text":"Half","type":"text"}],"durationMs":148,"errorMessage":"Request was aborted","model":"big","provider":"mock","responseId":"7ZS2V4WVKD23","role":"assistant","stopReason":"aborted","thinkingLevel":"medium","timestamp":1798286300681,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"message":{"api":"openai-completions","content":[{"text":"Half","type":"text"}],"durationMs":148,"errorMessage":"Request was aborted","model":"big","provider":"mock","responseId":"7ZS2V4WVKD23","role":"assistant","stopReason":"aborted","thinkingLevel":"medium","timestamp":1798286300681,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"aborted":true,"type":"agent_settled"}
< {"command":"abort","id":"4","success":true,"type":"response"}
> {"id":"5","message":" /turn left","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"5","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":" /turn left","type":"text"}],"role":"user","timestamp":1798286300842},"type":"message_start"}
< {"message":{"content":[{"text":" /turn left","type":"text"}],"role":"user","timestamp":1798286300842},"type":"message_end"}
< {"id":"7a5df95d-c528-4a42-9cc1-5af547f73f75","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"b06720c4\"}","type":"extension_ui_request"}
> {"id":"7a5df95d-c528-4a42-9cc1-5af547f73f75","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"b78b23a1-a577-4f57-a4c9-1311b076aa5c","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"b06720c4\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798286300861,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Turned.","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"content":"Turned.","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"message":{"api":"openai-completions","content":[{"text":"Turned.","type":"text"}],"durationMs":74,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"NW2PMS7HC4W6","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798286300861,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"type":"message_end"}
< {"id":"a430592e-598a-4e23-8d24-4fc97bb4517f","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"836b91c8\"}","type":"extension_ui_request"}
> {"id":"a430592e-598a-4e23-8d24-4fc97bb4517f","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"Turned.","type":"text"}],"durationMs":74,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"NW2PMS7HC4W6","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798286300861,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"aborted":false,"type":"agent_settled"}
$ pi --mode rpc --no-approve --extension /ROOT/run/muster.mjs --session /ROOT/run/pi.jsonl
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":5,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:43765/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/run/pi.jsonl","sessionId":"01a2b237-5397-7152-b053-918335cf83d9","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","message":"Once more.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"2","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Once more.","type":"text"}],"role":"user","timestamp":1798286302839},"type":"message_start"}
< {"message":{"content":[{"text":"Once more.","type":"text"}],"role":"user","timestamp":1798286302839},"type":"message_end"}
< {"id":"7141ff9b-7c81-43f8-8d75-69aec8a3a8ef","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"a4c32a5e\"}","type":"extension_ui_request"}
> {"id":"7141ff9b-7c81-43f8-8d75-69aec8a3a8ef","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"b55ee585-96ca-4137-9d04-5b6ea698a713","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"a4c32a5e\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798286302896,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Resumed.","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"content":"Resumed.","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"message":{"api":"openai-completions","content":[{"text":"Resumed.","type":"text"}],"durationMs":112,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"TF4JEOFGLZCQ","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798286302896,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"type":"message_end"}
< {"id":"94bc0c91-696c-4b84-9548-151d29d716f7","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"381cb363\"}","type":"extension_ui_request"}
> {"id":"94bc0c91-696c-4b84-9548-151d29d716f7","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"Resumed.","type":"text"}],"durationMs":112,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"TF4JEOFGLZCQ","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798286302896,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"aborted":false,"type":"agent_settled"}
$ pi --mode rpc --no-approve --extension /ROOT/fork/muster.mjs --fork /ROOT/fork/source.txt --session-dir /ROOT/fork
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":7,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:43765/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/fork/2026-12-26T11-58-24-062Z_01a2b237-633b-7758-b000-15b0c7f536df.jsonl","sessionId":"01a2b237-633b-7758-b000-15b0c7f536df","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"2","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798286304260},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798286304260},"type":"message_end"}
< {"id":"20b130bc-ec32-4fb2-a986-3aa2c68148d3","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"7ce330ef\"}","type":"extension_ui_request"}
> {"id":"20b130bc-ec32-4fb2-a986-3aa2c68148d3","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"fc4bd2cc-03fa-499b-9635-fa12ab4b043b","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"7ce330ef\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798286304293,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Forked.","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"content":"Forked.","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"message":{"api":"openai-completions","content":[{"text":"Forked.","type":"text"}],"durationMs":68,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"WEETBBAB2YP6","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798286304293,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"type":"message_end"}
< {"id":"bac29ea9-8562-4505-a4f4-ba5f9987fb4e","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"b8e84eb9\"}","type":"extension_ui_request"}
> {"id":"bac29ea9-8562-4505-a4f4-ba5f9987fb4e","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"Forked.","type":"text"}],"durationMs":68,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"WEETBBAB2YP6","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798286304293,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"aborted":false,"type":"agent_settled"}
